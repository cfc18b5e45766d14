/* cinnabar-check */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/version.h"
#include "formats/rdb/rdb.h"
#include "persistence/aof/aof_file.h"
#include "persistence/aof/aof_folder.h"
#include "persistence/aof/aof_format.h"
#include "persistence/aof/aof_replay.h"
#include "server/lifecycle/server.h"
#include "types/type.h"

enum outcome { GOOD, BAD, MISUSED }; /* The exit status. */

enum { SHOWN_NAME_BYTES = 64 };

static const char usage[] =
    "Usage: cinnabar-check FILE|MANIFEST|DIR [--fix]\n\n"
    "Verifies and summarises a snapshot, an append-only log, or all of them in a folder.\n"
    "  --fix  Drops a log from its first fault on. Each file that changes is first copied to\n"
    "         NAME.original-N. A snapshot or a log's base cannot be repaired.\n\n"
    "The exit status is 0 if all is good or has been repaired, 1 if not, and 2 for misuse.\n";

static bool may_fix;

PRINTF_LIKE(2, 3) static void report(const char *path, const char *format, ...) {
    struct buffer line = {0};
    buffer_printf(&line, "%s: ", path);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&line, format, values);
    va_end(values);
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] < ' ') line.data[i] = ' ';
    puts(buffer_text(&line));
    buffer_free(&line);
}

static bool open_or_report(struct aof_file *file, const char *path) {
    int failure = aof_file_open(file, path);
    if (failure) report(path, "cannot be read: %s", strerror(failure));
    return !failure;
}

/* Snapshots */

struct census {
    size_t keys, libraries, by_type[MAX_TYPES];
};

static void report_census(const char *path, const struct census *census) {
    struct buffer types = {0};
    for (enum value_type type = 0; type < type_count(); type++)
        if (census->by_type[type])
            buffer_printf(&types, ", %zu %s", census->by_type[type], value_ops_of(type)->name);
    report(path, "good snapshot, with %zu function libraries and %zu keys%s", census->libraries,
           census->keys, buffer_text(&types));
    buffer_free(&types);
}

/* Returns where the snapshot ends, or 0 if it is damaged. */
static size_t check_snapshot(const struct aof_file *file) {
    struct rdb_reader *reader = rdb_reader_of(file->bytes);
    struct census census = {0};
    struct rdb_record record;
    enum rdb_kind kind;
    while ((kind = rdb_read(reader, &record)) != RDB_RECORD_END && kind != RDB_RECORD_ERROR) {
        census.libraries += kind == RDB_RECORD_FUNCTION;
        if (kind != RDB_RECORD_KEY) continue;
        census.keys++;
        census.by_type[record.key.type]++;
        rdb_key_free(&record.key);
    }
    size_t end = kind == RDB_RECORD_END ? rdb_reader_offset(reader) : 0;
    if (end)
        report_census(file->path.text, &census);
    else
        report(file->path.text, "bad snapshot, which cannot be repaired: %s", record.error);
    rdb_reader_close(reader);
    return end;
}

/* Logs */

struct finding {
    enum { SOUND, NEEDS_CUT, BEYOND_REPAIR } kind;
    size_t good_size;
};

static struct finding check_commands(const struct aof_file *file, size_t start) {
    const char *path = file->path.text;
    struct aof_verdict verdict = aof_verify(file->bytes, start, aof_can_replay);
    if (verdict.unknown.data) {
        struct buffer name = {0};
        words_quote(&name, slice_head(verdict.unknown, SHOWN_NAME_BYTES));
        report(path, "at offset %zu it has the command %s, which Cinnabar cannot replay",
               verdict.unknown_offset, buffer_text(&name));
        buffer_free(&name);
        return (struct finding){BEYOND_REPAIR};
    }
    if (verdict.condition == AOF_WHOLE) {
        report(path, "good log, with %zu commands in %zu bytes, %zu of them without checksums",
               verdict.commands, file->bytes.size - start,
               file->bytes.size - MAX(verdict.sealed_size, start));
        return (struct finding){SOUND};
    }
    report(path, "%s log: at offset %zu of %zu, after %zu good commands, it has %s",
           verdict.condition == AOF_TORN ? "torn" : "damaged", verdict.good_size, file->bytes.size,
           verdict.commands, verdict.fault);
    return (struct finding){NEEDS_CUT, verdict.good_size};
}

static bool ends_with(const char *text, const char *ending) {
    return strlen(text) >= strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

static struct finding check_file(const char *path) {
    struct aof_file file;
    if (!open_or_report(&file, path)) return (struct finding){BEYOND_REPAIR};
    struct finding finding = {BEYOND_REPAIR};
    if (aof_file_starts_with_rdb(&file) || ends_with(path, ".rdb")) {
        size_t end = check_snapshot(&file);
        if (end) finding = end < file.bytes.size ? check_commands(&file, end) : (struct finding){0};
    } else if (!file.bytes.size || strchr("*#", *file.bytes.data) || ends_with(path, ".aof")) {
        finding = check_commands(&file, 0);
    } else {
        report(path, "neither a snapshot nor a log");
    }
    aof_file_close(&file);
    return finding;
}

static bool cut(const char *path, size_t size) {
    struct aof_file file;
    if (!open_or_report(&file, path)) return false;
    struct path copy = aof_spare_path(path, "original");
    bool changes = size < file.bytes.size;
    int failure = changes ? aof_file_cut(&file, size, 0, copy.text) : 0;
    if (failure)
        report(path, "cannot be repaired: %s",
               failure == EBUSY ? "a server is writing to it" : strerror(failure));
    else if (changes)
        report(path, "cut to %zu bytes; the original is %s", size, copy.text);
    aof_file_close(&file);
    return !failure;
}

/* What follows a cut must not be replayed, so the later files are emptied before the cut is
 * made. */
static bool repair(const struct path *paths, size_t count, size_t good_size) {
    if (!may_fix) {
        report(paths->text, "--fix would drop the log from there on, keeping a copy");
        return false;
    }
    while (--count > 0)
        if (!cut(paths[count].text, 0)) return false;
    return cut(paths->text, good_size);
}

static bool check_files(const struct path *paths, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct finding finding = check_file(paths[i].text);
        if (finding.kind != SOUND)
            return finding.kind == NEEDS_CUT && repair(paths + i, count - i, finding.good_size);
    }
    return true;
}

static bool check_manifest(const char *path) {
    struct manifest manifest = {0};
    const char *fault;
    if (aof_read_manifest(&manifest, path, &fault)) {
        report(path, "bad manifest: %s", fault);
        return false;
    }
    size_t count = manifest.parts.count;
    report(path, "good manifest, with %zu files", count);
    const char *slash = strrchr(path, '/');
    struct path *paths = memory_alloc(count * sizeof *paths);
    for (size_t i = 0; i < count; i++)
        snprintf(paths[i].text, sizeof paths[i].text, "%.*s%s", slash ? (int)(slash + 1 - path) : 0,
                 path, manifest.parts.items[i].name);
    bool is_good = check_files(paths, count);
    memory_free(paths);
    manifest_clear(&manifest);
    return is_good;
}

static bool check_path(const char *text) {
    if (ends_with(text, ".manifest")) return check_manifest(text);
    struct path path;
    snprintf(path.text, sizeof path.text, "%s", text);
    return check_files(&path, 1);
}

/* Checks either the append-only log's own folder, or the server's data folder. */
static bool check_folder(const char *folder) {
    if (chdir(folder) != 0) {
        report(folder, "cannot be read: %s", strerror(errno));
        return false;
    }
    glob_t found;
    if (glob("*.manifest", 0, NULL, &found) == GLOB_NOMATCH) {
        globfree(&found);
        glob("{*.rdb,*.aof,*/*.manifest}", GLOB_BRACE, NULL, &found);
    }
    size_t checked = 0, good = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i], *slash = strrchr(path, '/');
        if (slice_starts_with(slice_of(slash ? slash + 1 : path), S("temp-"))) continue;
        checked++;
        good += check_path(path);
    }
    globfree(&found);
    if (!checked) report(folder, "holds no snapshot and no log");
    return checked && good == checked;
}

int main(int argc, char **argv) {
    const char *target = NULL;
    int targets = 0;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")) return fputs(usage, stdout) < 0;
        if (!strcmp(argv[i], "--version")) return puts("cinnabar-check " CINNABAR_VERSION) < 0;
        bool is_fix = !strcmp(argv[i], "--fix");
        may_fix |= is_fix;
        targets += !is_fix;
        if (!is_fix) target = argv[i];
    }
    if (targets != 1 || *target == '-') {
        fputs(usage, stderr);
        return MISUSED;
    }
    server_register(); /* To know the commands. */
    struct stat status;
    bool is_folder = stat(target, &status) == 0 && S_ISDIR(status.st_mode);
    return (is_folder ? check_folder(target) : check_path(target)) ? GOOD : BAD;
}
