/* fields.h: the expiry of single fields of a hash.
 * Contract: an expired field stays in its hash until a command names it or the sweeper comes by.
 *           Its removal is logged as HDEL, ahead of the command that met it, and raises "hexpired".
 *           A hash that loses its last field is deleted. The caller's expiry_policy applies, so a
 *           reader must still skip fields that are not live. */
#pragma once
#include "store/db.h"
#include "types/hash/hash.h"

/* `count` names, `stride` words apart. */
struct field_names {
    const struct slice *words;
    size_t count, stride;
};

static inline struct field_names one_field(const struct slice *name) {
    return (struct field_names){name, 1, 1};
}

static inline struct slice field_name(struct field_names names, size_t db_id) {
    return names.words[db_id * names.stride];
}

bool db_has_expired(const struct db *db, int64_t deadline_ms); /* False for NO_DEADLINE. */

static inline bool db_field_is_live(const struct db *db, const struct field *field) {
    return field->value.data && !(field->deadline_ms && db_has_expired(db, field->deadline_ms));
}

/* As db_read_hash and db_edit_hash, once those of the named fields that have expired are gone. */
const struct hash *db_read_fields(struct db *db, struct slice key, struct field_names names);
struct hash *db_edit_fields(struct db *db, struct slice key, struct field_names names,
                            struct edit *edit);

/* As db_read_hash, after a bounded effort to remove all the expired fields. */
const struct hash *db_read_swept_hash(struct db *db, struct slice key);

/* For the sweeper: one step of hash_expire, on whatever the key holds by now. Returns how many
 * fields went. */
size_t db_sweep_fields(struct db *db, struct slice key, uint32_t *cursor);
