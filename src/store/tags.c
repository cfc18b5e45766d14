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

struct finding {
    struct db *db;
    const struct table *table; /* The one whose keys are being found. */
    size_t count;
    tagged_visitor *visit;
    void *context;
};

static void find(struct finding *finding, const struct map *tags, tag_match_visitor *take) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
        const struct keyspaces *list = &db_shard(finding->db, shard)->keyspaces;
        EACH_KEYSPACE_OF (keyspace, list, finding->db->db_id) {
            if (!keyspace->tags || slot_is_hidden(keyspace_slot(keyspace, shard))) continue;
            finding->table = keyspace->table;
            tag_index_match(keyspace->tags, tags, take, finding);
        }
    }
}

static void count_keys(const struct set *keys, const void *record, void *finding) {
    ((struct finding *)finding)->count += set_count(keys);
}

size_t db_count_tagged(struct db *db, const struct map *tags) {
    struct finding finding = {db};
    find(&finding, tags, count_keys);
    return finding.count;
}

static void visit_keys(const struct set *keys, const void *record, void *context) {
    const struct finding *finding = context;
    struct set_walk walk = {keys};
    for (struct slice key; set_next(&walk, &key);) {
        const struct entry *entry = table_get(finding->table, key, hash_of(key));
        if (!entry_is_expired(entry, finding->db)) finding->visit(entry, record, finding->context);
    }
}

void db_each_tagged(struct db *db, const struct map *tags, tagged_visitor *visit, void *context) {
    find(&(struct finding){db, .visit = visit, .context = context}, tags, visit_keys);
}
