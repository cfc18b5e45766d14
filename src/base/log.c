#include "base/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

enum { FRAME_LIMIT = 160, TIME_LIMIT = 48, LONGEST_ESCAPE = 6 };

_Atomic int64_t log_threshold = LOG_NOTICE, log_format, log_time_format, log_hides_user_data;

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

struct log_text log_user_data(struct slice data) {
    struct log_text shown;
    data = log_hides_user_data ? S("*redacted*") : slice_head(data, sizeof shown.text);
    snprintf(shown.text, sizeof shown.text, "%.*s", SLICE_ARGS(data));
    return shown;
}

/* Lines. They allocate nothing, because they also report running out of memory. */

struct line {
    size_t size;
    char text[FRAME_LIMIT + LOG_MESSAGE_LIMIT * LONGEST_ESCAPE];
};

PRINTF_LIKE(2, 3) static void add(struct line *line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *end = line->text + line->size;
    line->size += (size_t)vsnprintf(end, sizeof line->text - line->size, format, values);
    va_end(values);
}

static void add_time(struct line *line) {
    int64_t now_ms = clock_unix_ms(), format = log_time_format;
    struct tm local;
    localtime_r(&(time_t){now_ms / 1000}, &local);
    char date[TIME_LIMIT];
    strftime(date, sizeof date, format == LOG_TIME_ISO8601 ? "%FT%T" : "%d %b %Y %T", &local);
    if (format == LOG_TIME_MILLISECONDS)
        add(line, "%" PRId64, now_ms);
    else
        add(line, "%s.%03d", date, (int)(now_ms % 1000));
    long minutes = labs(local.tm_gmtoff) / 60;
    if (format == LOG_TIME_ISO8601)
        add(line, "%c%02ld:%02ld", local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

static bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

static void add_plain(struct line *line, const char *message) {
    for (const unsigned char *at = (const unsigned char *)message; *at; at++) {
        if (is_control(*at))
            add(line, "\\x%02x", *at);
        else
            line->text[line->size++] = (char)*at;
    }
}

/* The size of the UTF-8 character that starts here, or 0 if none does. */
static int character_size(const unsigned char *at) {
    if (*at < 0x80) return 1;
    if (*at < 0xc2 || *at > 0xf4) return 0;
    int least = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80; /* No overlong forms. */
    int most = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;  /* No surrogates, or beyond. */
    if (at[1] < least || at[1] > most) return 0;
    int size = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    for (int i = 2; i < size; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    return size;
}

/* As the inside of a JSON string, where a byte that is not UTF-8 reads as \xNN. Valkey's logfmt has
 * no double quotes or line ends in a message, even escaped, and its readers may rely on that. */
static void add_quoted(struct line *line, const char *message, enum log_format format) {
    for (const unsigned char *at = (const unsigned char *)message; *at;) {
        int size = character_size(at);
        if (size == 0)
            add(line, "\\\\x%02x", *at);
        else if (format == LOG_LOGFMT && strchr("\"\r\n", *at))
            add(line, "%c", *at == '"' ? '\'' : ' ');
        else if (is_control(*at))
            add(line, "\\u%04x", *at);
        else
            add(line, "%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", size, at);
        at += MAX(size, 1);
    }
}

static void compose(struct line *line, enum log_level level, const char *message) {
    static const char *const level_names[] = {"debug", "info", "notice", "warning"};
    const char *role_name = role == 'S' ? "replica" : "primary";
    switch ((enum log_format)log_format) {
    case LOG_LEGACY:
        add(line, "%d:%c ", getpid(), role);
        add_time(line);
        add(line, " %c ", ".-*#"[level]);
        add_plain(line, message);
        add(line, "\n");
        break;
    case LOG_LOGFMT:
        add(line, "pid=%d role=%s timestamp=\"", getpid(), role_name);
        add_time(line);
        add(line, "\" level=%s message=\"", level_names[level]);
        add_quoted(line, message, LOG_LOGFMT);
        add(line, "\"\n");
        break;
    case LOG_JSON:
        add(line, "{\"pid\":%d,\"role\":\"%s\",\"timestamp\":\"", getpid(), role_name);
        add_time(line);
        add(line, "\",\"level\":\"%s\",\"message\":\"", level_names[level]);
        add_quoted(line, message, LOG_JSON);
        add(line, "\"}\n");
        break;
    }
}

PRINTF_LIKE(2, 0) static void write_line(enum log_level level, const char *format, va_list values) {
    char message[LOG_MESSAGE_LIMIT];
    vsnprintf(message, sizeof message, format, values);
    struct line line = {0};
    if (copy_reader) {
        add_plain(&line, message);
        copy_reader(level, line.text, line.size);
        line.size = 0;
    }
    compose(&line, level, message);

    int fd = *file_path ? open_file(file_path) : STDOUT_FILENO;
    if (fd < 0) return;
    (void)!write(fd, line.text, line.size); /* There is nowhere to report a failure. */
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

void log_fatal(const char *format, ...) {
    va_list values;
    va_start(values, format);
    write_line(LOG_WARNING, format, values);
    va_end(values);
    _exit(EXIT_FAILURE);
}
