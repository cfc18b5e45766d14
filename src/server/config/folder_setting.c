/* dir. A snapshot that has begun ends in the old folder, and the log stays there until a rewrite.
 */
#include <unistd.h>

#include "engine/client/worker.h"
#include "os/folder.h"
#include "persistence/aof/aof_rewrite.h"
#include "persistence/snapshot/loader.h"
#include "settings/settings.h"

static void format_folder(struct buffer *out) {
    char path[PATH_MAX];
    if (getcwd(path, sizeof path)) buffer_append(out, slice_of(path));
}

/* These two use many files, by paths that start from the folder. */
static bool is_in_use(void) {
    return workers_count() && (loading_is_under_way() || aof_rewrite_status().is_running);
}

static const char *change_folder(struct slice path) {
    if (is_in_use()) return "it cannot change while data is loading or the log is being rewritten";
    char *text = memory_copy_text(path);
    int failure = folder_change(text);
    memory_free(text);
    return failure ? strerror(failure) : NULL;
}

const struct setting folder_settings[] = {
    {"dir", SETTING_CUSTOM, .parse = change_folder, .format = format_folder,
     .flags = SETTING_PROTECTED, .summary = "The working folder, where data files go."},
    {0},
};
