/* buffer.h: bytes that grow at the end. A zeroed buffer is empty and owns nothing. */
#pragma once
#include <stdarg.h>

#include "base/macros.h"
#include "base/slice.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_free(struct buffer *buffer); /* Leaves it empty and usable. */
void buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and returns where they go. The caller adds to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra) {
    if (UNLIKELY(buffer->capacity - buffer->size <= extra)) buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, struct slice bytes) {
    memcpy(buffer_reserve(buffer, bytes.size), bytes.data, bytes.size);
    buffer->size += bytes.size;
}

static inline void buffer_append_byte(struct buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->data ? buffer->data : "", buffer->size};
}

const char *buffer_text(struct buffer *buffer); /* The bytes, with a NUL after them. */
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format, va_list values);
void buffer_append_upper(struct buffer *buffer, struct slice text); /* In ASCII capitals. */
/* Turns the control bytes from `offset` on into spaces, so that a user's text stays on one line. */
void buffer_blank_controls(struct buffer *buffer, size_t offset);
void buffer_insert(struct buffer *buffer, size_t offset, struct slice bytes);
void buffer_drop_front(struct buffer *buffer, size_t count);
