#include "engine/acl/acl_directory.h"

#include <stdlib.h>

#include "store/keyspace/lock_rules.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

static _Atomic uint64_t generation = 1;

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct map by_name; /* Each record is a pointer to a user. */
static atomic_bool default_has_password = true, admits_anyone;

uint64_t directory_generation(void) { return generation; }
bool directory_default_has_password(void) { return default_has_password; }
bool directory_admits_anyone(void) { return admits_anyone; }

struct user *directory_find(struct slice name) {
    mutex_lock(&mutex);
    struct user **record = map_get(&by_name, name);
    struct user *user = record ? user_retain(*record) : NULL;
    mutex_unlock(&mutex);
    return user;
}

static int compare_names(const void *a, const void *b) {
    return slice_compare((*(struct user *const *)a)->name, (*(struct user *const *)b)->name);
}

user_vector directory_list(void) {
    user_vector users = {0};
    struct table_walk walk = {0};
    mutex_lock(&mutex);
    for (struct user **record; (record = map_next(&by_name, &walk));)
        VECTOR_PUSH(&users, user_retain(*record));
    mutex_unlock(&mutex);
    if (users.count) qsort(users.items, users.count, sizeof(struct user *), compare_names);
    return users;
}

static void store(struct user *user) {
    struct user **record = map_get(&by_name, user->name);
    if (!record) record = map_add(&by_name, user->name, sizeof(struct user *));
    user_release(*record);
    *record = user;
    if (!slice_equal(user->name, DEFAULT_USER)) return;
    default_has_password = !user->needs_no_password;
    admits_anyone = user->needs_no_password && user->is_enabled;
}

static void end_change(void) {
    generation++;
    mutex_unlock(&mutex);
}

void directory_put(struct user *user) {
    mutex_lock(&mutex);
    store(user);
    end_change();
}

static void release_record(void *record) { user_release(*(struct user **)record); }

bool directory_remove(struct slice name) {
    ASSERT(thread_holds_all());
    mutex_lock(&mutex);
    void *record = map_get(&by_name, name);
    bool existed = record;
    if (existed) {
        release_record(record);
        map_remove(&by_name, record);
    }
    end_change();
    return existed;
}

void directory_replace(user_vector *users) {
    mutex_lock(&mutex);
    map_clear(&by_name, release_record);
    for (size_t i = 0; i < users->count; i++) store(users->items[i]);
    end_change();
    VECTOR_FREE(users);
}
