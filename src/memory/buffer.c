#include "memory/buffer.h"

#include <stdio.h>

#include "memory/memory.h"

enum { SMALLEST_CAPACITY = 64 };

void buffer_free(struct buffer *buffer) {
    memory_free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra) {
    size_t needed = MAX(buffer->size + extra + 1, SMALLEST_CAPACITY);
    buffer->data = memory_resize(buffer->data, MAX(needed, buffer->capacity * 2));
    buffer->capacity = memory_size(buffer->data);
}

const char *buffer_text(struct buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list values) {
    va_list again;
    va_copy(again, values);
    char *end = buffer_reserve(buffer, 1);
    size_t room = buffer->capacity - buffer->size;
    size_t size = (size_t)vsnprintf(end, room, format, values);
    if (size >= room) vsnprintf(buffer_reserve(buffer, size + 1), size + 1, format, again);
    buffer->size += size;
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    buffer_vprintf(buffer, format, values);
    va_end(values);
}

void buffer_append_upper(struct buffer *buffer, struct slice text) {
    for (size_t i = 0; i < text.size; i++) buffer_append_byte(buffer, ascii_upper(text.data[i]));
}

void buffer_blank_controls(struct buffer *buffer, size_t offset) {
    for (size_t i = offset; i < buffer->size; i++)
        if ((unsigned char)buffer->data[i] < ' ') buffer->data[i] = ' ';
}

void buffer_insert(struct buffer *buffer, size_t offset, struct slice bytes) {
    buffer_reserve(buffer, bytes.size);
    memmove(buffer->data + offset + bytes.size, buffer->data + offset, buffer->size - offset);
    memcpy(buffer->data + offset, bytes.data, bytes.size);
    buffer->size += bytes.size;
}

void buffer_drop_front(struct buffer *buffer, size_t count) {
    if (count == 0) return;
    buffer->size -= count;
    memmove(buffer->data, buffer->data + count, buffer->size);
}
