#include "cli/terminal/history_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "memory/buffer.h"
#include "os/files.h"

static struct path find_path(void) {
    struct path path = {""};
    const char *chosen = getenv("REDISCLI_HISTFILE"), *home = getenv("HOME");
    if (chosen)
        snprintf(path.text, sizeof path.text, "%s", chosen);
    else if (home)
        snprintf(path.text, sizeof path.text, "%s/.cinnabar_cli_history", home);
    return path;
}

static void write_file(int flags, struct slice bytes) {
    int fd = open(find_path().text, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    if (fd < 0) return;
    files_write_all(fd, bytes);
    close(fd);
}

static struct slice last_lines(struct slice text, size_t count) {
    for (size_t start = text.size; start > 0; start--)
        if (text.data[start - 1] == '\n' && count-- == 0) return slice_skip(text, start);
    return text;
}

void history_file_load(void (*take)(struct slice line)) {
    FILE *file = fopen(find_path().text, "re");
    if (!file) return;
    char *text = NULL;
    ssize_t size = getdelim(&text, &(size_t){0}, '\0', file);
    fclose(file);
    struct slice all = size > 0 ? (struct slice){text, (size_t)size} : S("");
    struct slice recent = last_lines(all, HISTORY_LINES);
    if (recent.size < all.size / 2) write_file(O_TRUNC, recent);
    while (recent.size) take(slice_split(&recent, '\n'));
    free(text);
}

void history_file_append(struct slice line) {
    struct buffer whole = {0};
    buffer_printf(&whole, "%.*s\n", SLICE_ARGS(line));
    write_file(O_APPEND, buffer_slice(&whole));
    buffer_free(&whole);
}
