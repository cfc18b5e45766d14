/* /proc/self/cgroup names our group in each hierarchy, by its path from that hierarchy's root:
 *
 *     4:cpu,cpuacct:/docker/7f3a/app      version 1
 *     0::/docker/7f3a/app                 version 2
 *
 * /proc/self/mountinfo says which group is the top of each mount, and where that is mounted:
 *
 *     37 36 0:33 /docker/7f3a /sys/fs/cgroup/cpu rw master:9 - cgroup cgroup rw,cpu,cpuacct */
#include "os/cgroup.h"

#include <limits.h>
#include <stdio.h>

#include "memory/buffer.h"
#include "text/number.h"

struct mount {
    struct slice top, folder, type, options;
};

/* Leaves `text` empty if there is no such file. */
static struct slice read_file(struct buffer *text, const char *folder, const char *name) {
    enum { STEP = 4096 };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    buffer_reserve(text, STEP);
    text->size = 0;
    FILE *file = fopen(path, "re");
    while (file && !feof(file) && !ferror(file)) {
        char *room = buffer_reserve(text, STEP);
        text->size += fread(room, 1, STEP, file);
    }
    if (file) fclose(file);
    return buffer_slice(text);
}

/* Limits */

/* Takes a word from a file's text. "max" and "-1", which mean no quota, give 0. */
static uint64_t take_number(struct slice *text) {
    struct slice word = slice_split(text, ' ');
    uint64_t number;
    return number_parse_uint(slice_split(&word, '\n'), &number) ? number : 0;
}

static uint64_t quota_in(const char *folder) {
    struct buffer file = {0};
    struct slice text = read_file(&file, folder, "cpu.max");
    if (!text.size) text = read_file(&file, folder, "cpu.cfs_quota_us");
    uint64_t quota_us = take_number(&text);
    if (!text.size) text = read_file(&file, folder, "cpu.cfs_period_us");
    uint64_t period_us = take_number(&text);
    buffer_free(&file);
    return quota_us && period_us ? (quota_us - 1) / period_us + 1 : UINT64_MAX;
}

static uint64_t number_in(const char *folder, const char *name, const char *older_name) {
    struct buffer file = {0};
    struct slice text = read_file(&file, folder, name);
    if (!text.size) text = read_file(&file, folder, older_name);
    uint64_t number = take_number(&text);
    buffer_free(&file);
    return number;
}

static uint64_t memory_limit_in(const char *folder) {
    uint64_t limit = number_in(folder, "memory.max", "memory.limit_in_bytes");
    return limit ? limit : UINT64_MAX;
}

struct controller {
    const char *name;
    uint64_t (*limit_in)(const char *folder);
};

/* Looks in `folder`, and in each one on the way down `path` from it. */
static uint64_t tightest_along(struct controller controller, struct buffer *folder,
                               struct slice path) {
    uint64_t tightest = controller.limit_in(buffer_text(folder));
    while (path.size) {
        struct slice name = slice_split(&path, '/');
        buffer_printf(folder, "/%.*s", SLICE_ARGS(name));
        uint64_t limit = controller.limit_in(buffer_text(folder));
        tightest = MIN(tightest, limit);
    }
    return tightest;
}

/* Finding our group */

static bool lists(struct slice list, const char *controller) {
    while (list.size)
        if (slice_equal(slice_split(&list, ','), slice_of(controller))) return true;
    return false;
}

struct group {
    const char *controller;
    struct slice path, mount_type;
};

/* A host may have both versions. A controller is then in 2 only if it is not in 1. */
static struct group find_group(struct slice lines, const char *controller) {
    struct group group = {controller, S(""), S("cgroup2")};
    while (lines.size) {
        struct slice line = slice_split(&lines, '\n');
        slice_split(&line, ':');
        struct slice controllers = slice_split(&line, ':');
        if (lists(controllers, controller)) return (struct group){controller, line, S("cgroup")};
        if (!controllers.size) group.path = line;
    }
    return group;
}

static struct mount parse_mount(struct slice line) {
    struct mount mount;
    for (int field = 0; field < 3; field++) slice_split(&line, ' ');
    mount.top = slice_split(&line, ' ');
    mount.folder = slice_split(&line, ' ');
    while (line.size && !slice_equal(slice_split(&line, ' '), S("-"))) continue;
    mount.type = slice_split(&line, ' ');
    slice_split(&line, ' ');
    mount.options = line;
    return mount;
}

/* mountinfo writes a space or a backslash in a path as \ and three octal digits. */
static void append_unescaped(struct buffer *out, struct slice path) {
    for (buffer_append(out, slice_split(&path, '\\')); path.size >= 3;) {
        const char *digits = path.data;
        char byte = (char)((digits[0] - '0') * 64 + (digits[1] - '0') * 8 + digits[2] - '0');
        buffer_append(out, (struct slice){&byte, 1});
        path = slice_skip(path, 3);
        buffer_append(out, slice_split(&path, '\\'));
    }
}

/* If the group at `*path` lies in the mount, makes that path start from the mount's top. */
static bool descend_from_top(const struct mount *mount, struct slice *path) {
    struct buffer top = {0};
    append_unescaped(&top, mount->top);
    size_t size = top.size > 1 ? top.size : 0;
    bool is_inside = slice_starts_with(*path, buffer_slice(&top)) &&
                     (path->size == size || path->data[size] == '/');
    buffer_free(&top);
    if (is_inside) *path = slice_skip(*path, size);
    return is_inside;
}

/* Appends the mount point of the group's hierarchy, and returns the way from there to the group. In
 * a cgroup namespace the group may seem to be in no mount. Then we use the top of the last one. */
static struct slice locate(struct group group, struct slice mounts, struct buffer *folder) {
    struct slice mount_point = S("");
    bool is_inside = false;
    while (mounts.size && !is_inside) {
        struct mount mount = parse_mount(slice_split(&mounts, '\n'));
        if (!slice_equal(mount.type, group.mount_type)) continue;
        if (slice_equal(mount.type, S("cgroup")) && !lists(mount.options, group.controller))
            continue;
        mount_point = mount.folder;
        is_inside = descend_from_top(&mount, &group.path);
    }
    append_unescaped(folder, mount_point);
    return is_inside ? group.path : S("");
}

static uint64_t tightest_limit(struct controller controller, const char *prefix) {
    struct buffer groups = {0}, mounts = {0}, folder = {0};
    struct group group =
        find_group(read_file(&groups, prefix, "proc/self/cgroup"), controller.name);
    buffer_append(&folder, slice_of(prefix));
    struct slice path = locate(group, read_file(&mounts, prefix, "proc/self/mountinfo"), &folder);
    uint64_t limit =
        folder.size > strlen(prefix) ? tightest_along(controller, &folder, path) : UINT64_MAX;
    buffer_free(&groups);
    buffer_free(&mounts);
    buffer_free(&folder);
    return limit;
}

unsigned cgroup_cpu_quota(const char *prefix) {
    uint64_t quota = tightest_limit((struct controller){"cpu", quota_in}, prefix);
    return (unsigned)MIN(quota, UINT_MAX);
}

size_t cgroup_memory_limit(const char *prefix) {
    return tightest_limit((struct controller){"memory", memory_limit_in}, prefix);
}
