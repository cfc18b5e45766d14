#include "server/listen/unix_socket.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memory/memory.h"
#include "net/socket.h"
#include "server/process/process.h"
#include "settings/settings.h"

static const char *path = "", *group_name = "";
static mode_t mode;

const char *unix_socket_path(void) { return path; }

static void remove_file(void) { unlink(path); }

static gid_t find_group(void) {
    if (!*group_name) return SOCKET_OWN_GROUP;
    const struct group *group = getgrnam(group_name);
    if (!group) process_fail("unixsocketgroup: there is no group named '%s'", group_name);
    return group->gr_gid;
}

int unix_socket_open(int backlog) {
    int fd = socket_listen_unix(path, mode, find_group(), backlog);
    if (fd < 0) process_fail("cannot listen on %s: %s", path, strerror(errno));
    atexit(remove_file);
    return fd;
}

/* Like Redis, this takes leading spaces and a sign, and reads an empty value as 0. */
static const char *parse_mode(struct slice value) {
    char *text = memory_copy_text(value), *end;
    long number = strtol(text, &end, 8);
    bool is_mode = end == text + value.size && number >= 0 && number <= ACCESSPERMS;
    memory_free(text);
    if (is_mode) mode = (mode_t)number;
    return is_mode ? NULL : "argument must be an octal number up to 777";
}

static void format_mode(struct buffer *out) { buffer_printf(out, "%o", mode); }

// clang-format off
const struct setting unix_socket_settings[] = {
    {"unixsocket", SETTING_TEXT, .text = &path, .flags = SETTING_FIXED,
     .summary = "The path of a Unix socket to listen on."},
    {"unixsocketperm", SETTING_CUSTOM, .parse = parse_mode, .format = format_mode,
     .flags = SETTING_FIXED, .summary = "That socket's mode, in octal. 0 leaves it to the umask."},
    {"unixsocketgroup", SETTING_TEXT, .text = &group_name, .flags = SETTING_FIXED,
     .summary = "The name of the group that owns that socket. Empty means the server's own."},
    {0},
};
// clang-format on
