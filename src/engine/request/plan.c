#include "engine/request/plan.h"

#include "store/databases.h"
#include "text/number.h"
#include "types/type.h"

enum {
    KEPT_KEYS = 1024,
    MOST_LOOKS = 3, /* If values keep leading to new shards, the token is the sure way. */
};

/* Finding keys */

static bool find_by_spec(const struct key_spec *spec, const struct slice *words, size_t count,
                         key_vector *keys) {
    size_t first = (size_t)spec->first, step = (size_t)spec->step;
    size_t end = spec->last < 0 ? count + 1 - (size_t)-spec->last : (size_t)spec->last + 1;
    if (spec->counted) {
        int64_t claimed;
        if (!number_parse_int(words[first++], &claimed) || claimed < 0) return false;
        end = first + MIN((size_t)claimed, count) * step;
    }
    for (size_t at = first; at < MIN(end, count); at += step)
        VECTOR_PUSH(keys, (struct key_reference){at, spec->use});
    return end <= count;
}

static bool find_keys(const struct command *row, const struct slice *words, size_t count,
                      key_vector *keys) {
    if (row->find_keys) return row->find_keys(words, count, keys);
    bool sensible = true;
    for (size_t i = 0; i < COUNT_OF(row->keys) && row->keys[i].first; i++)
        if (!(row->keys[i].use & KEY_NOT_KEY))
            sensible &= find_by_spec(&row->keys[i], words, count, keys);
    return sensible;
}

static void add_key(struct plan *plan, const struct request *request, struct key_reference at) {
    ASSERT(!request_has_lone_key(request) || at.position == request->command->lone_key);
    struct key key =
        request_has_lone_key(request) ? request->lone_key : key_make(request->words[at.position]);
    bool is_written = !(at.use & KEY_RO) || request->command->row.flags & CMD_EDITS_READ_KEYS;
    VECTOR_PUSH(&plan->keys, (struct planned_key){key, at.position, at.use, is_written});
    shard_set_add(&plan->shards, key.shard);
    if (is_written) shard_set_add(&plan->written_shards, key.shard);
}

static void add_request(struct plan *plan, const struct request *request) {
    const struct command *row = &request->command->row;
    ASSERT(command_arity_allows(request->command, request->count));
    plan->references.count = 0;
    plan->is_malformed |= !find_keys(row, request->words, request->count, &plan->references);
    for (size_t i = 0; i < plan->references.count; i++)
        add_key(plan, request, plan->references.items[i]);
    plan->needs_token |=
        row->flags & CMD_NEEDS_TOKEN ||
        (row->needs_token_with && row->needs_token_with(request->words, request->count));
    if (row->further_keys) plan->further_keys = row->further_keys;
}

FLATTEN void plan_make_for_all(struct plan *plan, const struct request *requests, size_t count) {
    plan->keys.count = 0;
    plan->shards = plan->written_shards = (struct shard_set){0};
    plan->needs_token = plan->is_malformed = plan->leads_further = false;
    plan->further_keys = NULL;
    for (size_t i = 0; i < count; i++) add_request(plan, &requests[i]);
    for (size_t i = 0; plan->further_keys && i + 1 < count; i++)
        plan->needs_token |= requests[i].command->row.flags & CMD_HIDES_LINKS;
}

void plan_make(struct plan *plan, const struct request *request) {
    plan_make_for_all(plan, request, 1);
}

void plan_trim(struct plan *plan) {
    if (plan->keys.capacity > KEPT_KEYS) plan_free(plan);
}

void plan_free(struct plan *plan) {
    VECTOR_FREE(&plan->keys);
    VECTOR_FREE(&plan->references);
}

/* Locking */

void plan_add_further_key(struct plan *plan, struct slice key) {
    unsigned shard = key_make(key).shard;
    plan->leads_further = true;
    shard_set_add(&plan->shards, shard);
    shard_set_add(&plan->written_shards, shard);
}

static void add_linked_key(struct slice key, void *plan) { plan_add_further_key(plan, key); }

void plan_follow_links(const struct entry *entry, struct plan *plan) {
    const struct link_calls *links = type_of(entry_type(entry))->links;
    if (links) links->each(*entry_value(entry), add_linked_key, plan);
}

void plan_look_further(struct plan *plan, struct db *db, int db_id) {
    for (size_t i = 0; plan->further_keys && i < plan->keys.count; i++) {
        const struct entry *entry = db_stored_entry(db, db_id, plan->keys.items[i].key.bytes);
        if (entry) plan->further_keys(entry, plan);
    }
}

bool plan_try_lock_beyond(struct plan *plan, const struct request *request, struct db *db,
                          int db_id) {
    const struct command *row = &request->command->row;
    db_select(db, db_id);
    const struct entry *entry = db_lone_entry(db);
    bool may_be_new = !entry || entry_deadline(entry) != NO_DEADLINE;
    if (may_be_new && row->needs_token_with &&
        row->needs_token_with(request->words, request->count))
        return false;
    plan->leads_further = false;
    plan->shards = (struct shard_set){0};
    if (entry) row->further_keys(entry, plan);
    return !plan->leads_further || db_try_add_shards(db, &plan->shards);
}

bool plan_try_lock(struct plan *plan, struct db *db, int db_id, enum lock_mode mode) {
    for (unsigned looks = 0; !plan->needs_token && looks < MOST_LOOKS; looks++) {
        if (!db_try_lock_shards(db, &plan->shards, mode)) return false;
        if (LIKELY(!plan->further_keys)) return true;
        struct shard_set locked = plan->shards;
        plan_look_further(plan, db, db_id);
        if (memcmp(&locked, &plan->shards, sizeof locked) == 0) return true;
        db_unlock(db);
    }
    return db_try_take_token(db);
}
