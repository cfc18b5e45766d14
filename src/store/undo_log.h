/* undo_log.h: what it would take to put the data back as an optimistic run found it.
 * Contract: once a key's whole entry is in the log, nothing more about that key is recorded. The
 *           calls that record do nothing for a db that is certain, or that is rolling back.
 * For the store alone. */
#pragma once
#include "store/entries/entry.h"
#include "store/inverse.h"
#include "store/keyspace/context.h"
#include "store/keyspace/key.h"

struct undo_step {
    enum { STEP_ENTRY, STEP_HEADER, STEP_INVERSE } kind;
    int db_id;
    uint64_t hash;
    size_t key_at, key_size; /* In the log's bytes. An inverse's name and text follow the key. */
    union {
        struct {
            struct entry *entry; /* NULL if the key was missing, or if there is an image. */
            size_t image_size;   /* Of an inline entry, whose bytes follow the key. */
            unsigned shard;
            uint32_t earlier; /* The shard's previous STEP_ENTRY, counting from 1. */
        };
        struct {
            int64_t deadline_ms;
            unsigned usage;
        };
        struct {
            struct inverse inverse;
            enum value_type type;
        };
    };
};

void undo_log_open(struct db *db);
void undo_log_close(struct db *db); /* Frees whatever has not been popped. */
size_t undo_log_size(const struct db *db);
void undo_log_expect_inverses(struct db *db, bool expects); /* Of the next command. */

/* Recording, about a key in the selected database. Each comes before the change. */

bool undo_is_needed(const struct db *db, struct key key);
bool undo_prefers_copy(const struct entry *entry); /* Even to inverses. */

void undo_note_missing(struct db *db, struct key key);
void undo_note_header(struct db *db, struct key key,
                      const struct entry *entry); /* Deadline, use. */
void undo_note_copy(struct db *db, struct key key, const struct entry *entry);
void undo_note_inverse(struct db *db, struct slice key, enum value_type type,
                       const struct inverse *inverse);

/* Before an edit in place. Returns whether its handler is to record inverses. */
bool undo_note_edit(struct db *db, struct key key, const struct entry *entry);

/* Frees an entry that has left its table, or else keeps it to put back. */
void undo_keep_or_free(struct db *db, struct key key, struct entry *entry);

/* Rolling back. The first hands over the latest step, and ends all recording. */
const struct undo_step *undo_log_pop(struct db *db);
struct slice undo_step_key(const struct db *db, const struct undo_step *step);
struct inverse undo_step_inverse(const struct db *db, const struct undo_step *step);
struct entry *undo_step_entry(const struct db *db, const struct undo_step *step); /* Or NULL. */
