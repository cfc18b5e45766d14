#include "store/tags.h"

#include "store/key_ref.h"
#include "store/keyspace/hidden_slots.h"
#include "store/keyspace/tag_index.h"

static struct tag_index **index_of(const struct edit *edit) {
    ASSERT(edit_key_existed(edit));
    return &shard_keyspace_for(edit->db->db_id, key_make(edit->key))->tags;
}

void db_untag(const struct edit *edit) {
    tag_index_remove(index_of(edit), entry_of_value(edit->value));
}

void db_retag(const struct edit *edit) {
    tag_index_add(index_of(edit), entry_of_value(edit->value));
}

static const struct set *keys_in(const struct keyspace *keyspace, unsigned shard,
                                 struct slice tag) {
    const struct set *keys = tag_index_keys(keyspace->tags, tag);
    return keys && !slot_is_hidden(keyspace_slot(keyspace, shard)) ? keys : NULL;
}

size_t db_count_tagged(struct db *db, struct slice tag) {
    size_t count = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        const struct keyspaces *list = &db_shard(db, shard)->keyspaces;
        EACH_KEYSPACE_OF (keyspace, list, db->db_id) {
            const struct set *keys = keys_in(keyspace, shard, tag);
            count += keys ? set_count(keys) : 0;
        }
    }
    return count;
}

void db_each_tagged(struct db *db, struct slice tag, entry_visitor *visit, void *context) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        const struct keyspaces *list = &db_shard(db, shard)->keyspaces;
        EACH_KEYSPACE_OF (keyspace, list, db->db_id) {
            struct set_walk walk = {keys_in(keyspace, shard, tag)};
            for (struct slice key; walk.set && set_next(&walk, &key);) {
                const struct entry *entry = table_get(keyspace->table, key, hash_of(key));
                if (!entry_is_expired(entry, db)) visit(entry, context);
            }
        }
    }
}
