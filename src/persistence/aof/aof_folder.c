#include "persistence/aof/aof_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "os/folder.h"
#include "persistence/aof/aof_file.h"
#include "settings/settings.h"
#include "store/keyspace/lock_rules.h"
#include "text/number.h"

static _Atomic int64_t uses_preamble = true;
static const char *file_name = "appendonly.aof", *folder_name = "appendonlydir";

const char *aof_file_name(void) { return file_name; }
const char *aof_folder_name(void) { return folder_name; }

struct path aof_path(const char *name) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder_name, name);
    return path;
}

struct path aof_manifest_path(void) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s.manifest", folder_name, file_name);
    return path;
}

int aof_read_manifest(struct manifest *manifest, const char *path, const char **fault) {
    struct aof_file file;
    int failure = aof_file_open(&file, path);
    *fault = failure ? strerror(failure) : manifest_parse(manifest, file.bytes);
    aof_file_close(&file);
    return !failure && *fault ? EBADMSG : failure;
}

int aof_folder_prepare(void) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    struct path manifest = aof_manifest_path();
    int failure = folder_claim(manifest.text);
    if (!failure && mkdir(folder_name, 0777) != 0 && errno != EEXIST) failure = errno;
    if (!failure) failure = files_sync_folder_of(folder_name);
    return failure ? failure : files_sync_folder_of(manifest.text);
}

int aof_folder_publish(const struct manifest *manifest) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    ASSERT(manifest->parts.count > 0);
    struct buffer text = {0};
    manifest_format(manifest, &text);
    int failure = files_replace(aof_manifest_path().text, buffer_slice(&text));
    buffer_free(&text);
    return failure;
}

struct path aof_add_next_part(struct manifest *manifest, enum part_kind kind,
                              const struct manifest *previous) {
    char name[NAME_MAX + 1];
    int64_t sequence = manifest_next_sequence(previous, kind) - 1;
    do {
        snprintf(name, sizeof name, "%s.%" PRId64 ".%s", file_name, ++sequence,
                 kind != PART_BASE ? "incr.aof"
                 : uses_preamble   ? "base.rdb"
                                   : "base.aof");
    } while (manifest_lists(previous, slice_of(name)));
    manifest_add(manifest, kind, slice_of(name), sequence);
    return aof_path(name);
}

bool aof_is_named_as_rdb(const char *path) { return strcmp(strrchr(path, '.'), ".rdb") == 0; }

/* A new file's name is synced now, or a crash could leave a manifest that lists a missing file. */
int aof_open_increment(const char *path, bool is_new, int *fd) {
    *fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (is_new ? O_CREAT | O_TRUNC : 0), 0666);
    if (*fd < 0) return errno;
    return is_new ? files_sync_folder_of(path) : 0;
}

/* Strays */

static bool take_prefix(struct slice *text, struct slice prefix) {
    bool is_there = slice_starts_with(*text, prefix);
    if (is_there) *text = slice_skip(*text, prefix.size);
    return is_there;
}

static bool is_part_name(struct slice name) {
    if (!take_prefix(&name, slice_of(file_name))) return false;
    if (name.size == 0) return true; /* A single-file log that became a base. */
    int64_t sequence;
    return take_prefix(&name, S(".")) && number_parse_int(slice_split(&name, '.'), &sequence) &&
           (slice_is(name, "base.rdb") || slice_is(name, "base.aof") || slice_is(name, "incr.aof"));
}

static bool is_temporary_name(struct slice name) {
    return take_prefix(&name, S("temp-")) &&
           (is_part_name(name) || (take_prefix(&name, slice_of(file_name)) &&
                                   (slice_is(name, ".manifest") || slice_is(name, ".incr"))));
}

static int for_each_stray(const struct manifest *manifest, int (*act)(const char *name)) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    DIR *folder = opendir(folder_name);
    if (!folder) return errno;
    int failure = 0;
    for (struct dirent *item; !failure && (item = readdir(folder));) {
        struct slice name = slice_of(item->d_name);
        if ((is_part_name(name) || is_temporary_name(name)) && !manifest_lists(manifest, name))
            failure = act(item->d_name);
    }
    closedir(folder);
    return failure;
}

static int remove_stray(const char *name) {
    if (unlink(aof_path(name).text) == 0)
        log_write(LOG_VERBOSE, "Removed %s, which the log no longer needs", name);
    return 0;
}

static int set_aside(const char *name) {
    struct path path = aof_path(name), spare = aof_spare_path(path.text, "unlisted");
    if (is_temporary_name(slice_of(name)) || !aof_file_size(path.text)) return remove_stray(name);
    log_write(LOG_WARNING, "No manifest lists %s, so it is not loaded, and is kept as %s",
              path.text, spare.text);
    return files_rename(path.text, spare.text);
}

void aof_folder_remove_strays(const struct manifest *manifest) {
    for_each_stray(manifest, remove_stray);
}

int aof_folder_set_strays_aside(const struct manifest *manifest) {
    return for_each_stray(manifest, set_aside);
}

// clang-format off
const struct setting aof_folder_settings[] = {
    {"appendfilename", SETTING_TEXT, .text = &file_name, .parse = files_check_name,
     .flags = SETTING_FIXED, .summary = "What the names of the log's files start with."},
    {"appenddirname", SETTING_TEXT, .text = &folder_name, .parse = files_check_name,
     .flags = SETTING_FIXED, .summary = "The folder of the log's files, in dir."},
    {"aof-use-rdb-preamble", SETTING_BOOL, &uses_preamble,
     .summary = "Whether the log's base is an RDB file, or else commands, which take longer."},
    {0},
};
// clang-format on
