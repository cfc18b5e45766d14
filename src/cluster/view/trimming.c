#include "cluster/view/trimming.h"

#include "base/log.h"
#include "store/changelog/effects.h"
#include "store/flush.h"
#include "text/number.h"

size_t trim_slots(struct db *db, const struct slot_set *slots) {
    size_t keys = db_trim_slots(db, slots), ranges = 0;
    if (!keys) return 0;
    EACH_SLOT_RANGE (range, slots) ranges++;
    DB_EFFECT(db, S("TRIMSLOTS"), S("RANGES"), UINT_SLICE(ranges));
    EACH_SLOT_RANGE (range, slots) {
        db_effect_add(db, UINT_SLICE(range.first));
        db_effect_add(db, UINT_SLICE(range.last));
    }
    db_command_ended(db, NULL, 0);
    return keys;
}

static struct slot_set unwanted_slots(const struct cluster_map *map) {
    struct slot_set slots = assigned_slots(map), wanted = incoming_slots(map);
    slot_set_add_all(&wanted, &my_group(map)->slots);
    for (size_t i = 0; i < map->local.marks.count; i++)
        slot_set_add(&wanted, map->local.marks.items[i].slot);
    slot_set_remove_all(&slots, &wanted);
    return slots;
}

/* Keys that a failed classic migration left stay for `redis-cli --cluster fix`, so normally only a
 * slot that has just left is trimmed. But a node that has just started, or become a master, may
 * have missed that. A slot with no owner keeps its keys, and so does a node that the map omits. */
void trim_after_change(struct db *db, const struct cluster_map *old,
                       const struct cluster_map *map) {
    if (map->local.standing != MEMBER || old->local.standing == ALONE ||
        old->local.standing == FORGOTTEN || !map->local.is_confirmed || !i_am_master(map))
        return;
    struct slot_set slots = unwanted_slots(map);
    if (old->local.is_confirmed && i_am_master(old)) {
        struct slot_set held = incoming_slots(old);
        slot_set_add_all(&held, &my_group(old)->slots);
        slot_set_keep_only(&slots, &held);
    }
    size_t keys = trim_slots(db, &slots);
    if (keys) log_write(LOG_NOTICE, "Deleted %zu keys of slots that belong to other nodes", keys);
}
