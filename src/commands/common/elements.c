#include "commands/common/elements.h"

#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/zset/zset.h"

static void each_of_list(const struct list *list, element_visitor *visit, void *context) {
    struct list_walk walk = list_walk(list, FRONT, 0);
    for (size_t left = list_length(list); left > 0; left--)
        visit((struct collection_element){list_next(&walk)}, context);
}

static void each_of_set(const struct set *set, element_visitor *visit, void *context) {
    struct set_walk walk = {set};
    for (struct slice member; set_next(&walk, &member);)
        visit((struct collection_element){member}, context);
}

static void each_of_zset(const struct zset *zset, element_visitor *visit, void *context) {
    struct zset_walk walk;
    zset_walk_start(&walk, zset, 0, zset_count(zset), false);
    for (struct scored each; zset_next(&walk, &each);)
        visit((struct collection_element){each.member, DOUBLE_SLICE(each.score)}, context);
}

static void each_of_hash(const struct hash *hash, element_visitor *visit, void *context) {
    struct hash_walk walk = {0};
    for (struct field field; hash_next(hash, &walk, &field);)
        visit((struct collection_element){field.name, field.value, field.deadline_ms}, context);
}

bool elements_each(enum value_type type, const union value *value, element_visitor *visit,
                   void *context) {
    switch (type) {
    case TYPE_LIST: each_of_list(&value->list, visit, context); return true;
    case TYPE_SET: each_of_set(&value->set, visit, context); return true;
    case TYPE_ZSET: each_of_zset(&value->zset, visit, context); return true;
    case TYPE_HASH: each_of_hash(&value->hash, visit, context); return true;
    default: return false;
    }
}
