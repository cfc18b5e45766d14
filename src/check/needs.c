#include "check/needs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/databases.h"
#include "store/keyspace/context.h"
#include "text/words.h"

enum { SHOWN_NAME_BYTES = 64 };

struct need {
    const char *unit;
    size_t count;
};

void needs_add(struct needs *needs, const char *unit, const char *what) {
    struct need *need = map_get(&needs->lacked, slice_of(what));
    if (!need) need = map_add(&needs->lacked, slice_of(what), sizeof *need);
    need->unit = unit;
    need->count++;
}

void needs_add_named(struct needs *needs, const char *unit, const char *what, struct slice name) {
    struct buffer capitals = {0}, text = {0};
    buffer_append_upper(&capitals, slice_head(name, SHOWN_NAME_BYTES));
    buffer_printf(&text, "%s ", what);
    words_quote(&text, buffer_slice(&capitals));
    needs_add(needs, unit, buffer_text(&text));
    buffer_free(&capitals);
    buffer_free(&text);
}

void needs_add_database(struct needs *needs, const char *unit, int64_t db_id) {
    if (db_id < MAX_DATABASES)
        needs->highest_db_id = MAX(needs->highest_db_id, db_id);
    else
        needs_add(needs, unit, "more databases than can be configured");
}

enum health needs_health(const struct needs *needs) {
    return map_is_empty(&needs->lacked) ? HEALTH_GOOD : HEALTH_FOREIGN;
}

const char *needs_adjective(const struct needs *needs) {
    return needs_health(needs) == HEALTH_GOOD ? "good" : "sound";
}

static int by_name(const void *a, const void *b) {
    return slice_compare(map_key(*(void *const *)a), map_key(*(void *const *)b));
}

void needs_report(struct needs *needs, const char *path) {
    if (needs->highest_db_id >= database_count())
        report(path, "to load it, set databases to %" PRId64 " or more", needs->highest_db_id + 1);
    VECTOR(void *) sorted = {0};
    struct table_walk walk = {0};
    for (void *need; (need = map_next(&needs->lacked, &walk));) VECTOR_PUSH(&sorted, need);
    if (sorted.count) qsort(sorted.items, sorted.count, sizeof *sorted.items, by_name);
    for (size_t i = 0; i < sorted.count; i++) {
        const struct need *need = sorted.items[i];
        report(path, "needs what Cinnabar lacks: %.*s, for %zu %s%s", SLICE_ARGS(map_key(need)),
               need->count, need->unit, need->count == 1 ? "" : "s");
    }
    VECTOR_FREE(&sorted);
    map_clear(&needs->lacked, NULL);
}
