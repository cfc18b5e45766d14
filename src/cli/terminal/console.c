#include "cli/terminal/console.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/terminal/text.h"

enum { PROGRESS_PERIOD_MS = 100 };

static bool shows_progress;
static int64_t next_progress_ms;

static void erase_progress(void) {
    if (shows_progress) fputs(ERASE_LINE, stderr);
    shows_progress = false;
}

/* A reader that has had enough, such as head, is no cause for a message. */
static void check_output(void) {
    if (!ferror(stdout)) return;
    if (errno != EPIPE) fprintf(stderr, "Cannot write the output: %s\n", strerror(errno));
    _exit(EXIT_FAILURE);
}

void console_write(struct slice bytes) {
    if (shows_progress && isatty(STDOUT_FILENO)) erase_progress();
    fwrite(bytes.data, 1, bytes.size, stdout);
    check_output();
}

void console_print(const char *format, ...) {
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    console_write(buffer_slice(&text));
    buffer_free(&text);
}

void console_flush(void) {
    erase_progress();
    fflush(stdout);
    check_output();
}

PRINTF_LIKE(1, 0) static void write_note(const char *format, va_list values) {
    struct buffer text = {0}, line = {0};
    buffer_vprintf(&text, format, values);
    text_line(&line, buffer_slice(&text));
    console_flush();
    fprintf(stderr, "%s\n", buffer_text(&line));
    buffer_free(&text);
    buffer_free(&line);
}

void console_note(const char *format, ...) {
    va_list values;
    va_start(values, format);
    write_note(format, values);
    va_end(values);
}

bool console_complain(const char *format, ...) {
    va_list values;
    va_start(values, format);
    write_note(format, values);
    va_end(values);
    return false;
}

void console_progress(const char *format, ...) {
    if (clock_steady_ms() < next_progress_ms) return;
    next_progress_ms = clock_steady_ms() + PROGRESS_PERIOD_MS;
    if (!isatty(STDERR_FILENO)) return;
    erase_progress();
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    shows_progress = true;
}
