#include "cluster/view/marks.h"

#include "base/log.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "text/number.h"

/* With no mark, the slot is stable. */
static void tell_replicas(struct db *db, unsigned slot, const struct mark *mark) {
    struct slice action = !mark                ? S("STABLE")
                          : mark->is_importing ? S("IMPORTING")
                                               : S("MIGRATING");
    struct slice words[] = {S("CLUSTER"), S("SETSLOT"), UINT_SLICE(slot), action,
                            slice_of(mark ? mark->other_end.text : "")};
    db_effect_for_replicas(db, words, COUNT_OF(words) - !mark);
}

void marks_resend(struct db *db, const struct cluster_map *map) {
    if (!i_am_master(map) || map->local.standing == ALONE) return;
    db_effect_for_replicas(db, (struct slice[]){S("CLUSTER"), S("SYNCSLOTS"), S("UNMARK")}, 3);
    for (size_t i = 0; i < map->local.marks.count; i++)
        tell_replicas(db, map->local.marks.items[i].slot, &map->local.marks.items[i]);
}

/* A slot may be taken before all its keys have gone. Turning its mark around keeps them, and lets
 * `redis-cli --cluster fix` find them and send them on. */
static void turn_if_stranded(struct db *db, const struct cluster_map *map, struct mark *mark) {
    if (mark->is_importing || slot_set_has(&my_group(map)->slots, mark->slot)) return;
    const struct group *owner = slot_owner(map, mark->slot);
    if (!owner || !db_slot_key_count(db, ALL_DATABASES, mark->slot)) return;
    *mark = (struct mark){mark->slot, true, owner->master};
    log_write(LOG_WARNING,
              "Slot %u has gone to node %s, but some of its keys are still here. redis-cli "
              "--cluster fix moves them",
              mark->slot, owner->master.text);
}

static void drop_outdated(struct db *db, struct cluster_map *map) {
    size_t kept = 0;
    for (size_t i = 0; i < map->local.marks.count; i++) {
        struct mark mark = map->local.marks.items[i];
        turn_if_stranded(db, map, &mark);
        bool is_outdated = mark.is_importing == slot_set_has(&my_group(map)->slots, mark.slot) ||
                           !node_named(map, mark.other_end);
        if (!is_outdated) map->local.marks.items[kept++] = mark;
    }
    map->local.marks.count = kept;
}

void marks_review(struct db *db, const struct cluster_map *old, struct cluster_map *map) {
    bool has_left_group = !id_equal(my_node(old)->group, my_node(map)->group);
    if (has_left_group) map->local.marks.count = 0;
    if (!i_am_master(map) || has_left_group) return;
    drop_outdated(db, map);
    for (size_t i = 0; i < old->local.marks.count; i++) {
        unsigned slot = old->local.marks.items[i].slot;
        if (!slot_mark(map, slot)) tell_replicas(db, slot, NULL);
    }
    for (size_t i = 0; i < map->local.marks.count; i++) {
        const struct mark *mark = &map->local.marks.items[i], *was = slot_mark(old, mark->slot);
        if (!was || !mark_equal(was, mark)) tell_replicas(db, mark->slot, mark);
    }
}
