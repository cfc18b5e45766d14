#include "base/log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

enum { MESSAGE_LIMIT = 1024, PREFIX_LIMIT = 64, ESCAPE_SIZE = 4 };

_Atomic int64_t log_threshold = LOG_NOTICE;

static _Atomic char role = 'M';
static char file_path[PATH_MAX];
static log_reader *copy_reader;

static int open_file(const char *path) {
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
}

bool log_use_file(const char *path) {
    file_path[0] = '\0';
    if (!*path) return true;
    int fd = open_file(path);
    if (fd < 0) return false;
    close(fd);
    snprintf(file_path, sizeof file_path, "%s", path);
    return true;
}

void log_set_role(char letter) { role = letter; }
void log_copy_to(log_reader *reader) { copy_reader = reader; }

static size_t format_prefix(char *line, enum log_level level) {
    int64_t now_ms = clock_unix_ms();
    struct tm local;
    char date[32];
    strftime(date, sizeof date, "%d %b %Y %H:%M:%S", localtime_r(&(time_t){now_ms / 1000}, &local));
    return (size_t)snprintf(line, PREFIX_LIMIT, "%d:%c %s.%03d %c ", getpid(), role, date,
                            (int)(now_ms % 1000), ".-*#"[level]);
}

/* Allocates nothing, because it also reports running out of memory. */
PRINTF_LIKE(2, 0) static void write_line(enum log_level level, const char *format, va_list values) {
    char message[MESSAGE_LIMIT], line[PREFIX_LIMIT + MESSAGE_LIMIT * ESCAPE_SIZE];
    vsnprintf(message, sizeof message, format, values);
    size_t prefix_size = format_prefix(line, level), size = prefix_size;
    for (const unsigned char *at = (unsigned char *)message; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            size += (size_t)snprintf(line + size, ESCAPE_SIZE + 1, "\\x%02x", *at);
        else
            line[size++] = (char)*at;
    }
    if (copy_reader) copy_reader(level, line + prefix_size, size - prefix_size);
    line[size++] = '\n';

    int fd = *file_path ? open_file(file_path) : STDOUT_FILENO;
    if (fd < 0) return;
    (void)!write(fd, line, size); /* There is nowhere to report a failure. */
    if (*file_path) close(fd);
}

void log_write(enum log_level level, const char *format, ...) {
    if (level < log_threshold) return;
    va_list values;
    va_start(values, format);
    write_line(level, format, values);
    va_end(values);
}

void log_panic(const char *format, ...) {
    va_list values;
    va_start(values, format);
    write_line(LOG_WARNING, format, values);
    va_end(values);
    abort();
}
