/* aof_file.h: one file of a log, mapped into memory to be checked, replayed or cut short.
 * Each call that can fail returns 0 or an errno. */
#pragma once
#include "os/files.h"

struct aof_file {
    struct path path;
    int fd;
    struct slice bytes;
};

int aof_file_open(struct aof_file *file, const char *path);
void aof_file_close(struct aof_file *file);

bool aof_file_starts_with_rdb(const struct aof_file *file);
size_t aof_file_size(const char *path); /* 0 if it is missing. */

/* A name beside `path`, with `suffix` and a number, that no file has. */
struct path aof_spare_path(const char *path, const char *suffix);

/* Copies the bytes from `kept_from` on to `copy_path`, and then cuts the file down to `size`.
 * Fails with EBUSY if a server is writing to it. */
int aof_file_cut(struct aof_file *file, size_t size, size_t kept_from, const char *copy_path);
