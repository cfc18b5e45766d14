#include "cluster/view/nodes_file.h"

#include <errno.h>

#include "base/log.h"
#include "cluster/map/map_lines.h"
#include "os/folder.h"
#include "settings/settings.h"
#include "sync/mutex.h"

static const char *name = "nodes.conf";
static _Atomic int64_t is_best_effort;

static struct mutex mutex = MUTEX(RANK_NODES_FILE);
static int last_failure;

const char *nodes_file_name(void) { return name; }
bool nodes_file_is_best_effort(void) { return is_best_effort; }

struct cluster_map *nodes_file_load(struct buffer *error) {
    struct buffer text = {0};
    int failure = folder_claim(name) ?: files_read(name, &text) ? 0 : errno;
    if (failure && failure != ENOENT) buffer_append(error, slice_of(files_describe(failure)));
    struct cluster_map *map = failure ? NULL : map_read_file(buffer_slice(&text), error);
    buffer_free(&text);
    return map;
}

int nodes_file_save(const struct cluster_map *(*latest)(void)) {
    struct buffer text = {0};
    mutex_lock(&mutex);
    const struct cluster_map *map = latest();
    map_write_file(&text, map);
    cluster_map_release(map);
    int failure = files_replace_private(name, buffer_slice(&text));
    if (failure && failure != last_failure)
        log_write(LOG_WARNING, "Cannot save %s: %s", name, strerror(failure));
    last_failure = failure;
    mutex_unlock(&mutex);
    buffer_free(&text);
    return failure;
}

bool nodes_file_excuses(int failure, struct buffer *error) {
    if (!failure || is_best_effort) return true;
    buffer_printf(error, "The change is made, but %s cannot be saved: %s", name, strerror(failure));
    return false;
}

// clang-format off
const struct setting nodes_file_settings[] = {
    {"cluster-config-file", SETTING_TEXT, .text = &name, .flags = SETTING_FIXED,
     .summary = "The file in which a node keeps its id and its copy of the map."},
    {"cluster-config-save-behavior", SETTING_CHOICE, &is_best_effort,
     .choices = (const char *const[]){"sync", "best-effort", NULL},
     .summary = "Whether a command that must save that file fails if it cannot."},
    {0},
};
// clang-format on
