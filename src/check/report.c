#include "check/report.h"

#include <stdio.h>

#include "memory/buffer.h"

void report(const char *path, const char *format, ...) {
    struct buffer line = {0};
    buffer_printf(&line, "%s: ", path);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&line, format, values);
    va_end(values);
    buffer_blank_controls(&line, 0);
    puts(buffer_text(&line));
    buffer_free(&line);
}

bool open_or_report(struct aof_file *file, const char *path) {
    int failure = aof_file_open(file, path);
    if (failure) report(path, "cannot be read: %s", strerror(failure));
    return !failure;
}
