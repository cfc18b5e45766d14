/* aof_folder.h: the folder that holds the log's files, and the manifest that lists them.
 * Contract: replacing the manifest is the only step that changes what a restart loads. Each call
 *           that can fail returns 0 or an errno.
 * Threads:  one at a time: the loading thread, and after it the log-rewrite thread. */
#pragma once
#include "os/files.h"
#include "persistence/aof/manifest.h"

/* The settings appendfilename and appenddirname, which are fixed at start. */
const char *aof_file_name(void);
const char *aof_folder_name(void);

struct path aof_path(const char *name);
struct path aof_manifest_path(void);

/* EBADMSG comes with what is wrong in `*fault`. A failure leaves the manifest as it was. */
int aof_read_manifest(struct manifest *manifest, const char *path, const char **fault);

/* Creates the folder if need be, and syncs it, so that the names in it outlast a power cut.
 * Fails with EBUSY if another server uses this log. */
int aof_folder_prepare(void);

/* Replaces the manifest on disk. After a failure, that is either the old one or the new. */
int aof_folder_publish(const struct manifest *manifest);

/* Adds to `manifest` the part that follows those in `previous`, and returns its path. */
struct path aof_add_next_part(struct manifest *manifest, enum part_kind kind,
                              const struct manifest *previous);
bool aof_is_named_as_rdb(const char *path); /* A base is, unless aof-use-rdb-preamble is off. */
int aof_open_increment(const char *path, bool is_new, int *fd);

/* A stray is a file that is named like one of the log's, and that the manifest does not list. */
void aof_folder_remove_strays(const struct manifest *manifest);
int aof_folder_set_strays_aside(const struct manifest *manifest);
