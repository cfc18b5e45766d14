#include "store/changelog/change_hooks.h"

#include "store/keyspace/context_layout.h"
#include "store/keyspace/lock_rules.h"
#include "store/keyspace/shard.h"

static struct change_hooks *all_hooks;
static bool has_key_hooks;

void change_hooks_add(struct change_hooks *hooks) {
    hooks->next = all_hooks;
    all_hooks = hooks;
    has_key_hooks |= hooks->before_key || hooks->after_key;
}

/* A changing key is listed as its database's number followed by its bytes. Returns whether it is
 * new. */
static bool list_as_changing(struct db *db, struct slice key) {
    struct buffer name = {0};
    buffer_append(&name, (struct slice){(const char *)&db->db_id, sizeof db->db_id});
    buffer_append(&name, key);
    bool is_new = !map_get(&db->changing_keys, buffer_slice(&name));
    if (is_new) map_add(&db->changing_keys, buffer_slice(&name), 0);
    buffer_free(&name);
    return is_new;
}

static NOT_INLINE void call_before(struct db *db, struct key key, const struct entry *entry) {
    if (!list_as_changing(db, key.bytes)) return;
    for (const struct change_hooks *hooks = all_hooks; hooks; hooks = hooks->next)
        if (hooks->before_key) hooks->before_key(db->db_id, key, entry);
}

static NOT_INLINE void call_after(struct db *db) {
    struct table_walk walk = {0};
    for (const void *listed; (listed = map_next(&db->changing_keys, &walk));) {
        int db_id;
        memcpy(&db_id, map_key(listed).data, sizeof db_id);
        struct key key = key_make(slice_skip(map_key(listed), sizeof db_id));
        ASSERT_HOLDS(db, key.shard);
        const struct entry *entry = shard_entry_for(db_id, key);
        for (const struct change_hooks *hooks = all_hooks; hooks; hooks = hooks->next)
            if (hooks->after_key) hooks->after_key(db_id, key, entry);
    }
    map_clear(&db->changing_keys, NULL);
}

void change_hooks_before_key(struct db *db, struct key key, const struct entry *entry) {
    ASSERT_HOLDS(db, key.shard);
    if (UNLIKELY(has_key_hooks)) call_before(db, key, entry);
}

void change_hooks_after_keys(struct db *db) {
    if (UNLIKELY(!map_is_empty(&db->changing_keys))) call_after(db);
}

void change_hooks_before_databases(struct db *db, struct database_change change) {
    ASSERT(db_holds_all(db));
    change_hooks_after_keys(db);
    for (const struct change_hooks *hooks = all_hooks; hooks; hooks = hooks->next)
        if (hooks->before_databases) hooks->before_databases(db, change);
}

void change_hooks_after_databases(struct db *db, struct database_change change) {
    ASSERT(db_holds_all(db));
    for (const struct change_hooks *hooks = all_hooks; hooks; hooks = hooks->next)
        if (hooks->after_databases) hooks->after_databases(db, change);
}
