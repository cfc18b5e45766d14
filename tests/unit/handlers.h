/* handlers.h: runs commands without a server, and checks what they answer, log and raise. */
#pragma once
#include "all_types.h"
#include "check.h"
#include "engine/registry/command.h"
#include "store/changelog/effects.h"
#include "store/changelog/events.h"
#include "store/keyspace/policy.h"
#include "store/locks/locks.h"
#include "text/words.h"

static const struct command *const *tables;
static struct db *db;
static int64_t now_ms;
static enum expiry_policy policy;
static struct buffer logged, raised;

/* Appends RESP's lines, with spaces between them, leaving out lengths. */
static void flatten(struct buffer *out, struct slice resp) {
    while (resp.size) {
        struct slice line = slice_split(&resp, '\n');
        if (strchr("*$", line.data[0]) && line.data[1] != '-') continue;
        buffer_printf(out, "%s%.*s", out->size ? " " : "", (int)line.size - 1, line.data);
    }
}

static void on_units(const struct effect_unit *units, size_t count) {
    for (size_t i = 0; i < count; i++) flatten(&logged, units[i].commands);
}

static struct effect_sink sink = {STREAM_FOR_LOG, on_units};

static void on_event(struct db *source, enum event_class class, const char *event,
                     struct slice key) {
    buffer_printf(&raised, "%s%s", raised.size ? " " : "", event);
}

static void check_and_free(struct buffer *buffer, const char *expected) {
    if (expected) assert_string_equal(buffer_text(buffer), expected);
    buffer_free(buffer);
}

static const struct command *find_row(struct slice name) {
    for (size_t i = 0; tables[i]; i++)
        for (const struct command *row = tables[i]; row->name; row++)
            if (slice_is(name, row->name)) return row;
    return NULL;
}

/* Any expectation may be NULL. */
static void run(const char *line, const char *answer, const char *log, const char *events) {
    struct words words = {0};
    CHECK(words_split(&words, slice_of(line)));
    const struct command *row = find_row(words.list.items[0]);
    CHECK(row);
    struct args args = {row->name, words.list.items, words.list.count, .next = 1};
    struct reply reply = {0};
    db_take_token(db);
    db_set_time(db, now_ms);
    db_set_policy(db, (struct db_policy){policy});
    CHECK(row->run(db, &args, &reply) == STATUS_OK);
    db_command_ended(db, args.words, args.count);
    db_unlock(db);

    struct buffer flat = {0};
    flatten(&flat, buffer_slice(&reply.bytes));
    check_and_free(&flat, answer);
    check_and_free(&logged, log);
    check_and_free(&raised, events);
    buffer_free(&reply.bytes);
    words_free(&words);
}

/* The list of tables ends with NULL. */
static void serve(const struct command *const *served) {
    tables = served;
    db = db_create();
    effect_sink_attach(&sink, true);
    db_set_observer((struct db_observer){.key_event = on_event});
    db_want_events(EVENT_GENERIC | EVENT_HASH | EVENT_NEW);
}
