/* --rdb: a snapshot, asked for as a replica would ask. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "os/files.h"
#include "text/number.h"

enum { PIECE_SIZE = 64 * 1024 };

static bool check_write(int failure, const char *path) {
    return !failure || console_complain("Cannot write %s: %s", path, strerror(failure));
}

/* The server sends empty lines until its snapshot is ready. */
static bool ask_for_snapshot(struct session *session, uint64_t *size) {
    if (!session_tell(session, PHRASE(S("REPLCONF"), S("rdb-only"), S("1")))) return false;
    session_queue(session, PHRASE(S("SYNC")));
    session_flush(session);
    struct slice line = S("");
    while (!line.size) {
        console_progress("Waiting for the server to take a snapshot");
        if (!channel_read_line(session_channel(session), &line)) return session_complain(session);
    }
    if (*line.data == '$' && number_parse_uint(slice_skip(line, 1), size)) return true;
    return console_complain("SYNC failed: %.*s", SLICE_ARGS(slice_skip(line, *line.data == '-')));
}

static bool download(struct session *session, int fd, const char *path, uint64_t *size) {
    if (!ask_for_snapshot(session, size)) return false;
    struct slice piece;
    for (uint64_t done = 0; done < *size; done += piece.size) {
        console_progress("Received %" PRIu64 " of %" PRIu64 " bytes", done, *size);
        if (!channel_read(session_channel(session), MIN(*size - done, PIECE_SIZE), &piece))
            return session_complain(session);
        if (!check_write(files_write_all(fd, piece), path)) return false;
    }
    return true;
}

/* An earlier backup of that name stays until the new one is whole and on disk. */
static bool download_file(struct session *session, const char *path, uint64_t *size) {
    struct path partial;
    snprintf(partial.text, sizeof partial.text, "%s.partial-XXXXXX", path);
    interrupt_catch();
    int fd = mkstemp(partial.text);
    if (fd < 0) return check_write(errno, path);
    bool is_good = download(session, fd, path, size) &&
                   check_write(fsync(fd) ? errno : files_rename(partial.text, path), path);
    close(fd);
    if (!is_good) unlink(partial.text);
    return is_good;
}

static bool download_to_device(struct session *session, const char *path, uint64_t *size) {
    int fd = open(path, O_WRONLY);
    if (fd < 0) return check_write(errno, path);
    bool is_good = download(session, fd, path, size);
    close(fd);
    return is_good;
}

/* A rename must replace neither a link nor a device. */
static bool download_to(struct session *session, const char *path, uint64_t *size) {
    if (strcmp(path, "-") == 0) return download(session, STDOUT_FILENO, "the output", size);
    struct stat status;
    struct path target;
    if (stat(path, &status) != 0) return download_file(session, path, size);
    if (!S_ISREG(status.st_mode)) return download_to_device(session, path, size);
    return download_file(session, realpath(path, target.text) ? target.text : path, size);
}

bool job_download(struct session *session, const struct options *options) {
    uint64_t size = 0;
    if (!download_to(session, options->rdb_path, &size)) return false;
    console_note("Transfer finished with success after %" PRIu64 " bytes", size);
    return true;
}
