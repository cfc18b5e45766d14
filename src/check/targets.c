#include "check/targets.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check/log_check.h"
#include "check/repair.h"
#include "check/snapshot_check.h"
#include "persistence/aof/aof_folder.h"

static enum health worse(enum health a, enum health b) { return MAX(a, b); }

static bool ends_with(const char *text, const char *ending) {
    return strlen(text) >= strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

enum health check_snapshot_file(const char *path) {
    struct aof_file file;
    if (!open_or_report(&file, path)) return HEALTH_BAD;
    enum health health = check_snapshot(&file, &(size_t){0});
    aof_file_close(&file);
    return health;
}

static struct finding check_snapshot_and_log(const struct aof_file *file, int64_t last_second) {
    size_t end;
    enum health health = check_snapshot(file, &end);
    if (health == HEALTH_BAD || end == file->bytes.size) return (struct finding){health};
    struct finding finding = check_log(file, end, last_second);
    finding.health = worse(finding.health, health);
    return finding;
}

static struct finding check_file(const char *path, int64_t last_second) {
    struct aof_file file;
    struct finding finding = {HEALTH_BAD};
    if (!open_or_report(&file, path)) return finding;
    if (aof_file_starts_with_rdb(&file) || ends_with(path, ".rdb"))
        finding = check_snapshot_and_log(&file, last_second);
    else if (!file.bytes.size || strchr("*#", *file.bytes.data) || ends_with(path, ".aof"))
        finding = check_log(&file, 0, last_second);
    else
        report(path, "neither a snapshot nor a log");
    aof_file_close(&file);
    return finding;
}

static bool may_fix(const char *path, const struct check_options *options) {
    if (options->fix == FIX_NEVER)
        report(path, "--fix would drop the log from there on, keeping a copy");
    if (options->fix != FIX_IF_CONFIRMED) return options->fix == FIX_ALWAYS;
    fputs("This drops the log from there on, keeping a copy.\nContinue? [y/N]: ", stdout);
    fflush(stdout);
    return ascii_lower((char)getchar()) == 'y';
}

static enum health check_files(const struct path *paths, size_t count,
                               const struct check_options *options) {
    enum health health = HEALTH_GOOD;
    for (size_t i = 0; i < count && health != HEALTH_BAD; i++) {
        struct finding finding = check_file(paths[i].text, options->last_second);
        health = worse(health, finding.health);
        if (finding.cut == CUT_NOTHING) continue;
        bool may_cut = finding.cut == CUT_LATER_WRITES || may_fix(paths[i].text, options);
        return may_cut && repair_cut(paths + i, count - i, finding.kept_size) ? health : HEALTH_BAD;
    }
    return health;
}

static enum health check_manifest(const char *path, const struct check_options *options) {
    struct manifest manifest = {0};
    const char *fault;
    if (aof_read_manifest(&manifest, path, &fault)) {
        report(path, "bad manifest: %s", fault);
        return HEALTH_BAD;
    }
    size_t count = manifest.parts.count;
    report(path, "good manifest, with %zu files", count);
    const char *slash = strrchr(path, '/');
    struct path *paths = memory_alloc(count * sizeof *paths);
    for (size_t i = 0; i < count; i++)
        snprintf(paths[i].text, sizeof paths[i].text, "%.*s%s", slash ? (int)(slash + 1 - path) : 0,
                 path, manifest.parts.items[i].name);
    enum health health = check_files(paths, count, options);
    memory_free(paths);
    manifest_clear(&manifest);
    return health;
}

static enum health check_path(const char *text, const struct check_options *options) {
    if (ends_with(text, ".manifest")) return check_manifest(text, options);
    struct path path;
    snprintf(path.text, sizeof path.text, "%s", text);
    return check_files(&path, 1, options);
}

/* Checks either the append-only log's own folder, or the server's data folder. */
static enum health check_folder(const char *folder, const struct check_options *options) {
    if (chdir(folder) != 0) {
        report(folder, "cannot be read: %s", strerror(errno));
        return HEALTH_BAD;
    }
    glob_t found;
    if (glob("*.manifest", 0, NULL, &found) == GLOB_NOMATCH) {
        globfree(&found);
        glob("{*.rdb,*.aof,*/*.manifest}", GLOB_BRACE, NULL, &found);
    }
    size_t checked = 0;
    enum health health = HEALTH_GOOD;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i], *slash = strrchr(path, '/');
        if (slice_starts_with(slice_of(slash ? slash + 1 : path), S("temp-"))) continue;
        checked++;
        health = worse(health, check_path(path, options));
    }
    globfree(&found);
    if (!checked) report(folder, "holds no snapshot and no log");
    return checked ? health : HEALTH_BAD;
}

enum health check_target(const char *path, const struct check_options *options) {
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return is_folder ? check_folder(path, options) : check_path(path, options);
}
