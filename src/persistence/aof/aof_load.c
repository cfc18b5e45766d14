#include "persistence/aof/aof_load.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "persistence/aof/aof_file.h"
#include "persistence/aof/aof_folder.h"
#include "persistence/aof/aof_format.h"
#include "persistence/aof/aof_replay.h"
#include "persistence/aof/aof_rewrite.h"
#include "persistence/snapshot/loader.h"
#include "settings/settings.h"
#include "store/locks/locks.h"

enum { SHOWN_NAME_BYTES = 64 };

static _Atomic int64_t loads_truncated = true, most_damage_dropped;

struct loading {
    struct db *db;
    struct manifest manifest;
    size_t total_size, loaded_size; /* Cutting a torn end lowers the total. */
    bool can_append;                /* To the last file that was loaded. */
    struct buffer *error;
};

PRINTF_LIKE(2, 3) static bool refuse(struct loading *loading, const char *format, ...) {
    va_list values;
    va_start(values, format);
    buffer_vprintf(loading->error, format, values);
    va_end(values);
    return false;
}

static bool check(struct loading *loading, int failure, const char *action, const char *path) {
    return !failure || refuse(loading, "cannot %s %s: %s", action, path, files_describe(failure));
}

/* Finding the files */

/* Upgrades a log from before Redis 7, which is one file. That is listed first and moved second, so
 * after a crash in between, the move is still made here. */
static bool move_single_file(struct loading *loading) {
    struct path moved = aof_path(aof_file_name());
    if (!manifest_lists(&loading->manifest, slice_of(aof_file_name())) ||
        access(moved.text, F_OK) == 0 || access(aof_file_name(), F_OK) != 0)
        return true;
    log_write(LOG_NOTICE, "Moving the single-file log %s into %s", aof_file_name(),
              aof_folder_name());
    return check(loading, files_rename(aof_file_name(), moved.text), "move", aof_file_name());
}

static bool find_files(struct loading *loading) {
    struct manifest *manifest = &loading->manifest;
    struct path path = aof_manifest_path();
    if (!check(loading, aof_folder_prepare(), "use", aof_folder_name())) return false;
    const char *fault;
    int failure = aof_read_manifest(manifest, path.text, &fault);
    if (failure && failure != ENOENT)
        return refuse(loading, "cannot load %s: %s", path.text, fault);
    if (failure &&
        !check(loading, aof_folder_set_strays_aside(manifest), "tidy", aof_folder_name()))
        return false;
    if (failure && access(aof_file_name(), F_OK) == 0) {
        manifest_add(manifest, PART_BASE, slice_of(aof_file_name()), 1);
        if (!check(loading, aof_folder_publish(manifest), "write", path.text)) return false;
    }
    return move_single_file(loading);
}

/* One file */

static bool load_preamble(struct loading *loading, const struct aof_file *file, size_t *end) {
    struct load load = {0};
    struct rdb_reader *reader = rdb_reader_open(file->fd);
    bool is_good = load_read(&load, reader);
    *end = rdb_reader_offset(reader);
    rdb_reader_close(reader);
    if (is_good) {
        db_take_token(loading->db);
        is_good = load_install(&load, loading->db);
        db_unlock(loading->db);
    }
    if (!is_good) refuse(loading, "cannot load %s: %s", file->path.text, buffer_text(&load.error));
    load_free(&load);
    return is_good;
}

static bool accept_verdict(struct loading *loading, const struct aof_file *file,
                           enum part_kind kind, const struct aof_verdict *verdict) {
    if (verdict->unknown.data) {
        refuse(loading, "cannot load %s: at offset %zu it has the command ", file->path.text,
               verdict->unknown_offset);
        words_quote(loading->error, slice_head(verdict->unknown, SHOWN_NAME_BYTES));
        return refuse(loading, ", which this server cannot replay");
    }
    /* Only empty files follow it. But a base that an increment follows was once whole. */
    bool is_last = loading->loaded_size + file->bytes.size == loading->total_size &&
                   (kind != PART_BASE || loading->manifest.parts.count == 1);
    if (verdict->condition == AOF_WHOLE ||
        (verdict->condition == AOF_TORN && is_last && loads_truncated))
        return true;
    if (is_last && file->bytes.size - verdict->good_size <= (size_t)most_damage_dropped)
        return true;
    char folder[PATH_MAX];
    return refuse(loading,
                  "cannot load %s: at offset %zu it has %s. To drop the log from there on, "
                  "keeping a copy, run: cinnabar-check --fix %s/%s",
                  file->path.text, verdict->good_size, verdict->fault,
                  getcwd(folder, sizeof folder) ? folder : ".", aof_manifest_path().text);
}

static bool cut_tail(struct loading *loading, struct aof_file *file,
                     const struct aof_verdict *verdict) {
    ASSERT(verdict->good_size < file->bytes.size);
    struct path copy = aof_spare_path(file->path.text, "torn");
    size_t size = verdict->good_size, cut_size = file->bytes.size - size;
    if (!check(loading, aof_file_cut(file, size, size, copy.text), "cut the torn end off",
               file->path.text))
        return false;
    log_write(LOG_WARNING, "%s ended with %s at offset %zu. Those %zu bytes were moved to %s",
              file->path.text, verdict->fault, size, cut_size, copy.text);
    loading->total_size -= cut_size;
    return true;
}

static bool replay_file(struct loading *loading, const struct aof_file *file, size_t start,
                        const struct aof_verdict *verdict) {
    struct buffer why = {0};
    struct slice good = slice_head(file->bytes, verdict->good_size);
    bool is_good =
        aof_replay(good, start, verdict->sealed_size > start, loading->loaded_size, &why) ||
        refuse(loading, "cannot load %s: %s", file->path.text, buffer_text(&why));
    buffer_free(&why);
    return is_good;
}

static bool load_file(struct loading *loading, struct aof_file *file, enum part_kind kind) {
    size_t start = 0;
    if (kind == PART_BASE && aof_file_starts_with_rdb(file) &&
        !load_preamble(loading, file, &start))
        return false;
    struct aof_verdict verdict = aof_verify(file->bytes, start, aof_can_replay);
    ASSERT(start <= verdict.good_size && verdict.sealed_size <= verdict.good_size);
    if (!accept_verdict(loading, file, kind, &verdict) ||
        !replay_file(loading, file, start, &verdict) ||
        (verdict.condition != AOF_WHOLE && !cut_tail(loading, file, &verdict)))
        return false;
    loading->loaded_size += verdict.good_size;
    loading->can_append = kind == PART_INCREMENT && verdict.sealed_size == verdict.good_size;
    /* A killed server's last writes may be only in the page cache. Sync before clients see them. */
    int failure = fdatasync(file->fd) == 0 ? 0 : errno;
    return files_lack_support(failure) || check(loading, failure, "sync", file->path.text);
}

/* All of them */

static bool load_files(struct loading *loading) {
    const struct log_part *parts = loading->manifest.parts.items;
    size_t count = loading->manifest.parts.count;
    for (size_t i = 0; i < count; i++)
        loading->total_size += aof_file_size(aof_path(parts[i].name).text);
    loading_begin(loading->total_size);
    bool is_good = true;
    for (size_t i = 0; is_good && i < count; i++) {
        struct aof_file file;
        struct path path = aof_path(parts[i].name);
        is_good = check(loading, aof_file_open(&file, path.text), "load", path.text) &&
                  load_file(loading, &file, parts[i].kind);
        aof_file_close(&file);
    }
    return is_good;
}

/* A seal covers everything since the last one, so after unsealed commands a new file begins. */
static bool resume(struct loading *loading) {
    ASSERT(loading->manifest.parts.count > 0);
    struct manifest *manifest = &loading->manifest;
    aof_folder_remove_strays(manifest);
    bool is_new = !loading->can_append;
    if (is_new) aof_add_next_part(manifest, PART_INCREMENT, manifest);
    struct path path = aof_path(manifest->parts.items[manifest->parts.count - 1].name);
    int fd;
    if (!check(loading, aof_open_increment(path.text, is_new, &fd), "append to", path.text) ||
        (is_new &&
         !check(loading, aof_folder_publish(manifest), "write", aof_manifest_path().text)))
        return false;
    aof_resume(loading->db, fd, loading->total_size);
    return true;
}

enum aof_load_result aof_load(struct db *db, struct buffer *error) {
    ASSERT(!thread_uses_token() && !thread_holds_a_shard());
    ASSERT(loading_is_under_way());
    int64_t started_ms = clock_steady_ms();
    struct loading loading = {.db = db, .error = error};
    enum aof_load_result result = AOF_REFUSED;
    if (find_files(&loading)) {
        if (loading.manifest.parts.count == 0)
            result = AOF_ABSENT;
        else if (load_files(&loading) && resume(&loading))
            result = AOF_LOADED;
    }
    if (result == AOF_LOADED)
        log_write(LOG_NOTICE, "DB loaded from append only file: %.3f seconds",
                  (double)(clock_steady_ms() - started_ms) / 1000);
    manifest_clear(&loading.manifest);
    return result;
}

// clang-format off
const struct setting aof_load_settings[] = {
    {"aof-load-truncated", SETTING_BOOL, &loads_truncated,
     .summary = "Whether to start from a log whose last write was cut short."},
    {"aof-load-corrupt-tail-max-size", SETTING_BYTES, &most_damage_dropped, 0, INT64_MAX,
     .summary = "How much of a damaged log's end a start may cut off. A copy of that is kept."},
    {0},
};
// clang-format on
