#include "cluster/migration/migration.h"

#include "base/clock.h"
#include "base/link.h"
#include "base/log.h"
#include "cluster/map/map_edits.h"
#include "cluster/sync/change.h"
#include "cluster/view/view.h"
#include "replication/state/role.h"
#include "settings/settings.h"
#include "store/changelog/change_hooks.h"
#include "sync/mutex.h"

struct migration {
    struct migration_report report;
    struct link link;
    bool is_claimed;
    int64_t held_since_ms;
    atomic_bool is_over, is_disturbed;
};

static _Atomic int64_t most_remembered = 1000; /* A setting. */
static struct mutex mutex = MUTEX(RANK_LEAF);
static struct link migrations = LINK_LIST(migrations); /* The oldest first. */
static size_t count;

#define EACH_MIGRATION(each) LINK_EACH (struct migration, each, &migrations, link)

migration_list migrations_list(void) {
    migration_list list = {0};
    mutex_lock(&mutex);
    for (const struct link *at = migrations.previous; at != &migrations; at = at->previous)
        VECTOR_PUSH(&list, CONTAINER_OF(at, struct migration, link)->report);
    mutex_unlock(&mutex);
    return list;
}

/* Following the map */

static struct migration *find(struct id move) {
    EACH_MIGRATION (migration)
        if (id_equal(migration->report.move.id, move)) return migration;
    return NULL;
}

static void begin(const struct move *move, bool is_import) {
    int64_t now_ms = clock_unix_ms();
    struct migration *migration = NEW(
        struct migration, {*move, is_import, .created_unix_ms = now_ms, .updated_unix_ms = now_ms});
    link_append(&migrations, &migration->link);
    count++;
}

static void end(struct migration *migration, const struct cluster_map *map) {
    struct migration_report *report = &migration->report;
    const struct tombstone *tombstone = record_find(map, TOMBSTONES, report->move.id);
    bool is_own = slot_set_has(&my_group(map)->slots, slot_set_next(&report->move.slots, 0));
    if (!tombstone && map->local.standing == MEMBER && is_own == report->is_import) {
        report->state = COMPLETED;
    } else {
        SET_TEXT(report->error,
                 slice_of(tombstone ? tombstone->reason : "the map no longer has it"));
        report->state = strcmp(report->error, CANCELED_BY_USER) == 0 ? CANCELED : GIVEN_UP;
    }
    report->ended_unix_ms = report->updated_unix_ms = clock_unix_ms();
    report->pause_ms = migration->held_since_ms ? clock_steady_ms() - migration->held_since_ms : 0;
    migration->is_over = true;
    log_write(LOG_NOTICE, "The %s of %u slots in migration %s has %s%s",
              report->is_import ? "import" : "export", slot_set_count(&report->move.slots),
              report->move.id.text, *report->error ? "been given up: " : "completed",
              report->error);
}

void migrations_review(const struct cluster_map *map) {
    mutex_lock(&mutex);
    EACH_MOVE (move, map)
        if ((is_me(map, move->source) || is_me(map, move->target)) && !find(move->id))
            begin(move, is_me(map, move->target));
    EACH_MIGRATION (migration) {
        if (!migration->is_over && !record_find(map, MOVES, migration->report.move.id)) {
            end(migration, map);
        } else if (migration->is_over && !migration->is_claimed &&
                   count > (size_t)most_remembered) {
            link_remove(&migration->link);
            memory_free(migration);
            count--;
        }
    }
    mutex_unlock(&mutex);
}

static void note_disturbance(struct db *db, struct database_change change) {
    if (change.kind == DATABASES_TRIM) return;
    mutex_lock(&mutex);
    EACH_MIGRATION (migration)
        if (migration->is_claimed) migration->is_disturbed = true;
    mutex_unlock(&mutex);
}

void migrations_prepare(void) {
    static struct change_hooks hooks = {.before_databases = note_disturbance};
    change_hooks_add(&hooks);
}

/* Doing the work */

static struct migration *claim(bool is_import, const struct id *move) {
    struct migration *found = NULL;
    mutex_lock(&mutex);
    EACH_MIGRATION (each)
        if (!found && each->report.state == WAITING && !each->report.started_unix_ms &&
            each->report.is_import == is_import && (!move || id_equal(each->report.move.id, *move)))
            found = each;
    if (found) {
        found->is_claimed = true;
        found->report.started_unix_ms = clock_unix_ms();
    }
    mutex_unlock(&mutex);
    return found;
}

struct migration *migration_claim_export(void) {
    return claim(false, NULL);
}
struct migration *migration_claim_import(struct id move) {
    return claim(true, &move);
}

void migration_release(struct migration *migration) {
    mutex_lock(&mutex);
    migration->is_claimed = false;
    mutex_unlock(&mutex);
}

const struct move *migration_move(const struct migration *migration) {
    return &migration->report.move;
}
const atomic_bool *migration_is_over(const struct migration *migration) {
    return &migration->is_over;
}

void migration_enter(struct migration *migration, enum migration_state state) {
    ASSERT(state < COMPLETED);
    mutex_lock(&mutex);
    if (!migration->is_over) {
        migration->report.state = state;
        migration->report.updated_unix_ms = clock_unix_ms();
        if (state == HANDING_OVER && !migration->report.is_import)
            migration->held_since_ms = clock_steady_ms();
    }
    mutex_unlock(&mutex);
}

bool migration_may_begin(const struct migration *migration, struct buffer *error) {
    const struct cluster_map *map = view_acquire();
    int slot = first_marked_slot(map, &migration->report.move.slots);
    cluster_map_release(map);
    if (slot != NO_SLOT)
        buffer_printf(error, "slot %d is in a classic migration", slot);
    else if (role_is_in_doubt())
        buffer_printf(error, "the %s has restarted, and may have less data than its replicas",
                      migration->report.is_import ? "target" : "source");
    return !error->size;
}

bool migration_may_go_on(const struct migration *migration, struct buffer *error) {
    if (!migration->is_over && !migration->is_disturbed) return true;
    if (!error->size)
        buffer_printf(error,
                      migration->is_over ? "it is over" : "the %s's data was flushed or replaced",
                      migration->report.is_import ? "target" : "source");
    return false;
}

static void remove_move(struct cluster_map *map, void *context, struct buffer *error) {
    const struct tombstone *ending = context;
    map_give_up_move(map, ending->id, ending->reason);
}

bool migration_give_up(struct migration *migration, struct db *db, const char *reason) {
    struct tombstone ending = {migration->report.move.id};
    SET_TEXT(ending.reason, slice_of(reason));
    struct buffer error = {0};
    if (!migration->is_over) change_map(db, remove_move, &ending, &error);
    buffer_free(&error);
    return migration->is_over;
}

// clang-format off
const struct setting migration_settings[] = {
    {"cluster-slot-migration-log-max-len", SETTING_INT, &most_remembered, 0, INT64_MAX,
     .alias = "cluster-slot-migration-max-archived-tasks",
     .summary = "How many atomic migrations a node remembers, for their status."},
    {0},
};
// clang-format on
