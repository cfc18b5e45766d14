/* files.h: writing files so that a crash leaves the old one or the new one, never a mixture.
 * Each call that can fail returns 0 or an errno. Paths are relative to the working folder.
 * Where a filesystem cannot sync a folder, these do without and log that once. */
#pragma once
#include <limits.h>

#include "base/slice.h"
#include "memory/buffer.h"

/* These append all of a file of settings, and leave a failure in errno. A huge one gives EFBIG. */
bool files_read(const char *path, struct buffer *text);
bool files_read_all(int fd, struct buffer *text);

int files_write_all(int fd, struct slice bytes);
int files_sync_folder_of(const char *path);         /* Makes a creation or a rename durable. */
int files_rename(const char *from, const char *to); /* And syncs the folder. */
int files_replace(const char *path, struct slice contents);

/* For a file that may hold passwords: nobody can read the new one who could not read the old. */
int files_replace_private(const char *path, struct slice contents);

/* A new file in the working folder that vanishes when closed. Returns it, or -1 with errno set. */
int files_open_nameless(void);

struct path {
    char text[PATH_MAX];
};

/* Where a file is written before it takes its name: beside it, with "temp-" in front. */
struct path files_temporary_path(const char *path);

bool files_lack_support(int failure);    /* Whether it says that the filesystem has no such call. */
const char *files_describe(int failure); /* As strerror, but it explains a failed claim. */

/* Checks a setting that must be a file name, not a path. Returns NULL, or why it is refused. */
const char *files_check_name(struct slice name);
