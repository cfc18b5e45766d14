#include "commands/stream/stream_idempotence.h"

#include "base/little_endian.h"
#include "commands/common/inverses.h"
#include "commands/common/replay.h"
#include "commands/stream/stream_args.h"
#include "store/changelog/effects.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* XADD's options */

bool args_take_idempotence(struct args *args, struct idempotence *option) {
    bool is_named = args_take_with(args, "IDMP", 2);
    if (!is_named && !args_take_with(args, "IDMPAUTO", 1)) return false;
    if (option->mode) args_fail(args, "ERR syntax error, IDMP/IDMPAUTO specified multiple times");
    option->mode = is_named ? IDMP_NAMED : IDMP_AUTO;
    option->name.producer = args_next(args);
    if (is_named) option->name.iid = args_next(args);
    if (option->name.producer.size == 0)
        args_fail(args, "ERR syntax error, %s requires a non-empty producer ID",
                  is_named ? "IDMP" : "IDMPAUTO");
    if (is_named && option->name.iid.size == 0)
        args_fail(args, "ERR syntax error, IDMP requires a non-empty idempotent ID");
    return true;
}

static XXH128_hash_t hash_field(struct slice name, struct slice value) {
    char name_size[8];
    little_endian_store(name_size, sizeof name_size, name.size);
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    XXH3_128bits_update(&state, name.data, name.size);
    XXH3_128bits_update(&state, name_size, sizeof name_size);
    XXH3_128bits_update(&state, value.data, value.size);
    return XXH3_128bits_digest(&state);
}

static uint64_t rotate_left(uint64_t bits) { return bits << 1 | bits >> 63; }

/* The iid must be the one that Redis gives, since they travel in snapshots. The fields' order does
 * not matter to it. */
void idempotence_see_fields(struct idempotence *option, const struct slice *words, size_t count) {
    if (option->mode != IDMP_AUTO) return;
    XXH128_hash_t sum = {0}, parity = {0};
    for (size_t i = 0; i < count; i += 2) {
        XXH128_hash_t hash = hash_field(words[i], words[i + 1]);
        sum.low64 += hash.low64, sum.high64 += hash.high64;
        parity.low64 ^= hash.low64, parity.high64 ^= hash.high64;
    }
    little_endian_store(option->digest, 8, sum.low64 ^ rotate_left(parity.high64));
    little_endian_store(option->digest + 8, 8, sum.high64 ^ rotate_left(parity.low64));
    option->name.iid = (struct slice){option->digest, sizeof option->digest};
}

void idempotence_log(struct db *db, const struct idempotence *option) {
    if (option->mode == IDMP_NONE) return;
    db_effect_add(db, option->mode == IDMP_NAMED ? S("IDMP") : S("IDMPAUTO"));
    db_effect_add(db, option->name.producer);
    if (option->mode == IDMP_NAMED) db_effect_add(db, option->name.iid);
}

/* Changes */

static struct producers *producers_of(const struct edit *edit) {
    return stream_producers_to_edit(&edit->value->stream);
}

static struct message_witness witness_for(struct edit *edit) {
    return (struct message_witness){invert_message_drop, edit};
}

static void add_to_totals(struct edit *edit, struct producer_totals more) {
    struct producer_totals totals = producers_totals(producers_of(edit));
    totals.added += more.added;
    totals.duplicates += more.duplicates;
    invert_producer_totals(edit);
    producers_set_totals(producers_of(edit), totals);
}

void idempotence_remember(struct edit *edit, struct message_name name, struct stream_id entry) {
    add_to_totals(edit, (struct producer_totals){.added = 1});
    producers_add(producers_of(edit), name, entry, db_now_ms(edit->db), witness_for(edit));
    invert_added_message(edit, name);
}

void idempotence_count_duplicate(struct edit *edit) {
    add_to_totals(edit, (struct producer_totals){.duplicates = 1});
}

void idempotence_sweep(struct edit *edit) {
    producers_sweep(producers_of(edit), db_now_ms(edit->db), witness_for(edit));
}

/* Commands */

static enum status edit_existing(struct db *db, struct slice key, struct edit *edit) {
    const struct stream *stream = db_edit_stream(db, key, edit);
    if (!stream) return ERR_WRONG_TYPE;
    return stream_exists(stream) ? STATUS_OK : ERR_NO_SUCH_KEY;
}

/* `*limit` is 0 until it has been given. */
static bool take_limit(struct args *args, const char *option, int most, const char *unit,
                       int64_t *limit) {
    if (!args_take_with(args, option, 1)) return false;
    if (*limit) args_fail(args, "ERR %s specified multiple times", option);
    *limit = args_int(args);
    if (*limit < 1 || *limit > most)
        args_fail(args, "ERR %s must be between 1 and %d %s", option, most, unit);
    return true;
}

static enum status cmd_xcfgset(struct db *db, struct args *args, struct reply *reply) {
    struct edit edit;
    enum status status = edit_existing(db, args_next(args), &edit);
    if (status != STATUS_OK) return status;
    if (!args_more(args)) return args_fail(args, "ERR At least one parameter must be specified");
    struct producer_limits limits = {0}, old = producers_limits(producers_of(&edit));
    while (take_limit(args, "IDMP-DURATION", MOST_PRODUCER_SECONDS, "seconds", &limits.seconds) ||
           take_limit(args, "IDMP-MAXSIZE", MOST_PRODUCER_MESSAGES, "entries", &limits.messages))
        continue;
    if (!args_finish(args)) return args_error(args);

    if (!limits.seconds) limits.seconds = old.seconds;
    if (!limits.messages) limits.messages = old.messages;
    if (!producer_limits_equal(limits, old)) {
        producers_set_limits(producers_of(&edit), limits);
        db_commit_quietly(&edit, NULL, 1);
    }
    return reply_ok(reply);
}

static enum status cmd_xidmprecord(struct db *db, struct args *args, struct reply *reply) {
    struct slice key = args_next(args), producer = args_next(args), iid = args_next(args);
    struct stream_id id = args_id(args), known;
    if (producer.size == 0) args_fail(args, "ERR producer ID must be non-empty");
    if (iid.size == 0) args_fail(args, "ERR idempotent ID must be non-empty");
    if (args_error(args)) return args_error(args);

    struct edit edit;
    enum status status = edit_existing(db, key, &edit);
    if (status != STATUS_OK) return status;
    if (!stream_get(&edit.value->stream, id, &(struct stream_entry){0}))
        return args_fail(args, "ERR No such message in stream");
    struct message_name name = {producer, iid};
    if (producers_find(producers_of(&edit), name, db_now_ms(db), &known)) {
        if (id_equal(known, id)) return reply_ok(reply);
        if (!args_are_replayed(args))
            return args_fail(args,
                             "ERR IID already exists for this producer with a different stream ID");
    }
    idempotence_sweep(&edit);
    idempotence_remember(&edit, name, id);
    db_commit_quietly(&edit, NULL, 1);
    return reply_ok(reply);
}

// clang-format off
const struct command stream_idempotence_commands[] = {
    {"xcfgset", cmd_xcfgset, .arity = -2, .flags = CMD_WRITE | CMD_FAST,
     .keys = {KEY_AT(1, USE_UPDATE)},
     .syntax = "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]",
     .summary = "Sets how long a stream remembers each producer's messages, and how many."},
    {"xidmprecord", cmd_xidmprecord, .arity = 5,
     .flags = CMD_WRITE | CMD_DENY_OOM | CMD_FAST | CMD_HAS_INVERSES,
     .keys = {KEY_AT(1, USE_UPDATE)}, .syntax = "key producer iid id",
     .summary = "Records that an entry came from a producer's message, as XADD's IDMP would have."},
    {0},
};
// clang-format on
