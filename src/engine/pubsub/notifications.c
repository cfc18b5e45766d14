#include "engine/pubsub/notifications.h"

#include "engine/pubsub/pubsub.h"
#include "settings/settings.h"

enum {
    BY_KEY = 1 << 20,
    BY_EVENT = 1 << 21,
    FIELDS_BY_KEY = 1 << 22,
    FIELDS_BY_EVENT = 1 << 23,
    BY_KEY_AND_FIELD = 1 << 24,
    FIELDS_BY_EVENT_AND_KEY = 1 << 25,
    FIELD_CHANNELS = FIELDS_BY_KEY | FIELDS_BY_EVENT | BY_KEY_AND_FIELD | FIELDS_BY_EVENT_AND_KEY,
    USUAL_CLASSES = EVENT_GENERIC | EVENT_STRING | EVENT_LIST | EVENT_SET | EVENT_HASH |
                    EVENT_ZSET | EVENT_EXPIRED | EVENT_EVICTED | EVENT_STREAM | EVENT_MODULE |
                    EVENT_ARRAY,
};

/* In the order that CONFIG GET gives them. */
static const struct {
    char letter;
    unsigned bits;
} letters[] = {
    {'A', USUAL_CLASSES},      {'g', EVENT_GENERIC},
    {'$', EVENT_STRING},       {'l', EVENT_LIST},
    {'s', EVENT_SET},          {'h', EVENT_HASH},
    {'z', EVENT_ZSET},         {'x', EVENT_EXPIRED},
    {'e', EVENT_EVICTED},      {'t', EVENT_STREAM},
    {'d', EVENT_MODULE},       {'a', EVENT_ARRAY},
    {'n', EVENT_NEW},          {'o', EVENT_OVERWRITTEN},
    {'c', EVENT_TYPE_CHANGED}, {'K', BY_KEY},
    {'E', BY_EVENT},           {'m', EVENT_MISS},
    {'S', FIELDS_BY_KEY},      {'T', FIELDS_BY_EVENT},
    {'I', BY_KEY_AND_FIELD},   {'V', FIELDS_BY_EVENT_AND_KEY},
};

static _Atomic unsigned chosen;
static _Thread_local VECTOR(struct slice *) changed_fields;

static void publish(struct db *db, const char *prefix, struct slice subject, struct slice message) {
    struct buffer channel = {0};
    buffer_printf(&channel, "__%s@%d__:", prefix, db_selected(db));
    buffer_append(&channel, subject);
    pubsub_publish_later(db, REACH_NODE, buffer_slice(&channel), message);
    buffer_free(&channel);
}

/* Hash fields */

void notifications_note_field(struct slice name) {
    VECTOR_PUSH(&changed_fields, words_copy(&name, 1));
}

static void append_counted(struct buffer *out, struct slice text) {
    buffer_printf(out, "%zu:", text.size);
    buffer_append(out, text);
}

/* The result lasts until the scratch buffer is used again. */
static struct slice join(struct buffer *scratch, struct slice left, char mark, struct slice right) {
    scratch->size = 0;
    buffer_append(scratch, left);
    buffer_append_byte(scratch, mark);
    buffer_append(scratch, right);
    return buffer_slice(scratch);
}

static void publish_fields(struct db *db, struct slice event, struct slice key) {
    struct buffer list = {0}, counted_key = {0}, scratch = {0};
    for (size_t i = 0; i < changed_fields.count; i++) {
        if (i) buffer_append_byte(&list, ',');
        append_counted(&list, *changed_fields.items[i]);
    }
    append_counted(&counted_key, key);
    struct slice fields = buffer_slice(&list);

    if (chosen & FIELDS_BY_KEY) publish(db, "subkeyspace", key, join(&scratch, event, '|', fields));
    if (chosen & FIELDS_BY_EVENT)
        publish(db, "subkeyevent", event, join(&scratch, buffer_slice(&counted_key), '|', fields));
    /* A line feed in the key would make the channel's name ambiguous. */
    if (chosen & BY_KEY_AND_FIELD && !memchr(key.data, '\n', key.size))
        for (size_t i = 0; i < changed_fields.count; i++)
            publish(db, "subkeyspaceitem", join(&scratch, key, '\n', *changed_fields.items[i]),
                    event);
    if (chosen & FIELDS_BY_EVENT_AND_KEY)
        publish(db, "subkeyspaceevent", join(&scratch, event, '|', key), fields);

    buffer_free(&list);
    buffer_free(&counted_key);
    buffer_free(&scratch);
}

void notifications_publish(struct db *db, enum event_class class, const char *event,
                           struct slice key) {
    if (chosen & BY_KEY) publish(db, "keyspace", key, slice_of(event));
    if (chosen & BY_EVENT) publish(db, "keyevent", slice_of(event), key);
    if (class != EVENT_HASH || !changed_fields.count) return;
    publish_fields(db, slice_of(event), key);
    for (size_t i = 0; i < changed_fields.count; i++) memory_free(changed_fields.items[i]);
    VECTOR_FREE(&changed_fields);
}

/* The setting */

static const char *parse_letters(struct slice text) {
    unsigned bits = 0;
    for (size_t at = 0; at < text.size; at++) {
        size_t i = 0;
        while (i < COUNT_OF(letters) && letters[i].letter != text.data[at]) i++;
        if (i == COUNT_OF(letters))
            return "Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.";
        bits |= letters[i].bits;
    }
    chosen = bits;
    bool names_fields = bits & FIELD_CHANNELS && bits & EVENT_HASH;
    db_want_events((bits & (BY_KEY | BY_EVENT) ? bits : 0) |
                   (names_fields ? EVENT_HASH | EVENT_FIELDS : 0));
    return NULL;
}

static void format_letters(struct buffer *out) {
    unsigned left = chosen;
    for (size_t i = 0; i < COUNT_OF(letters); i++) {
        if ((left & letters[i].bits) != letters[i].bits) continue;
        buffer_append_byte(out, letters[i].letter);
        left &= ~letters[i].bits;
    }
}

const struct setting notification_settings[] = {
    {"notify-keyspace-events", SETTING_CUSTOM, .parse = parse_letters, .format = format_letters,
     .summary = "Which changes to keys are published, as Redis's class letters."},
    {0},
};
