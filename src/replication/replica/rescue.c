#include "replication/replica/rescue.h"

#include <glob.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "os/folder.h"
#include "persistence/snapshot/dump_file.h"
#include "persistence/snapshot/saver.h"
#include "replication/state/local_log.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"

static _Atomic int64_t is_enabled = true, leaves_no_files; /* Settings. */

static int64_t rescues; /* These two are under the token. */
static struct path latest_name;

struct rescue_status rescue_status(void) {
    ASSERT(thread_uses_token());
    return (struct rescue_status){rescues, latest_name.text};
}

bool rescue_is_wanted(size_t old_keys, size_t new_keys) {
    bool may_use_disk = !leaves_no_files || dump_file_has_rules() || local_log_is_on();
    return is_enabled && may_use_disk && new_keys * 2 < old_keys;
}

/* Pruning. A file is named rescue-TIME-PORT-KEYS.rdb, so the names sort by age. */

struct fullness {
    const char *name;
    uint64_t keys, bytes;
};

static struct fullness fullness_of(const char *name) {
    struct stat file = {0};
    stat(name, &file);
    return (struct fullness){name, strtoull(strrchr(name, '-') + 1, NULL, 10),
                             (uint64_t)file.st_size};
}

/* A few large values can be more data than many small ones, so a much larger file stays too. */
static void prune(int own_port, const char *newest) {
    char pattern[NAME_MAX];
    snprintf(pattern, sizeof pattern, "rescue-[0-9]*-%d-[0-9]*.rdb", own_port);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    struct fullness most_keys = {0}, largest = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct fullness file = fullness_of(found.gl_pathv[i]);
        if (file.keys >= most_keys.keys) most_keys = file;
        if (file.bytes >= largest.bytes) largest = file;
    }
    if (largest.bytes <= most_keys.bytes + most_keys.bytes / 2) largest = most_keys;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i];
        if (name != most_keys.name && name != largest.name && strcmp(name, newest) != 0 &&
            unlink(name) == 0)
            log_write(LOG_NOTICE, "Removed %s, an older rescue file with no more data", name);
    }
    globfree(&found);
}

/* Saving */

struct rescue {
    struct save_job job;
    struct path name;
    sem_t done;
    int failure;
};

static void note_saved(struct save_job *job, struct db *db, int failure) {
    ASSERT(db_uses_token(db));
    struct rescue *rescue = CONTAINER_OF(job, struct rescue, job);
    rescue->failure = failure;
    rescues += !failure;
    if (!failure) latest_name = rescue->name;
    sem_post(&rescue->done);
}

int rescue_save(size_t keys, int own_port) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    struct rescue rescue = {.job.on_done = note_saved};
    char *name = rescue.name.text;
    snprintf(name, PATH_MAX, "rescue-%" PRId64 "-%d-%zu.rdb", clock_unix_ms(), own_port, keys);
    rescue.job.path = folder_path(name);
    sem_init(&rescue.done, 0, 0);
    saver_submit(&rescue.job);
    while (sem_wait(&rescue.done) != 0) continue;
    sem_destroy(&rescue.done);
    if (rescue.failure) return rescue.failure;
    log_write(LOG_WARNING,
              "The master has an unrelated history and much less data, so this replica's %zu keys "
              "were saved to %s first",
              keys, name);
    prune(own_port, name);
    return 0;
}

// clang-format off
const struct setting rescue_settings[] = {
    {"replica-rescue", SETTING_BOOL, &is_enabled,
     .summary = "Whether a replica saves its data to a rescue file before an unrelated master "
                "with under half as many keys replaces it."},
    {"rdb-del-sync-files", SETTING_BOOL, &leaves_no_files,
     .summary = "Whether a replica with no save rules and no log does without rescue files too. "
                "The other files of a sync are always removed."},
    {0},
};
// clang-format on
