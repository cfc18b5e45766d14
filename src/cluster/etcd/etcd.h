/* etcd.h: the keys under the cluster's prefix in etcd. Keys here are without that prefix.
 * Contract: a call that fails appends the cause to `error`.
 * Threads:  any. Every call blocks, for a few seconds at most unless it is a watch. */
#pragma once
#include <stdint.h>

#include "memory/buffer.h"

/* The value's data is NULL for a key that has been deleted. */
typedef void etcd_visitor(struct slice key, struct slice value, void *context);

/* Returns the revision that it read at, or 0. */
int64_t etcd_read_all(etcd_visitor *visit, void *context, struct buffer *error);
bool etcd_get(const char *key, struct buffer *value, struct buffer *error); /* Empty if missing. */

/* Shows every change after a revision. `goes_on` is called after each batch of whole
 * transactions, and without changes about once a second. It returns whether to go on. */
struct etcd_watcher {
    etcd_visitor *visit;
    bool (*goes_on)(bool has_changes, void *context);
    void *context;
};
void etcd_watch(int64_t revision, struct etcd_watcher watcher, struct buffer *error);

/* Writes that happen together, if one key has a given value. An empty one means no such key. */
enum { ETCD_MOST_WRITES = 128 };
struct etcd_txn;
struct etcd_txn *etcd_txn_if(const char *key, struct slice value);
void etcd_txn_put(struct etcd_txn *txn, const char *key, struct slice value);
void etcd_txn_delete(struct etcd_txn *txn, const char *key); /* With a final slash, all under it. */
size_t etcd_txn_size(const struct etcd_txn *txn);

enum etcd_outcome { ETCD_DONE, ETCD_CONFLICT, ETCD_FAILED, ETCD_IN_DOUBT };
enum etcd_outcome etcd_txn_commit(struct etcd_txn *txn, struct buffer *error); /* It frees it. */

/* Writes a key that goes when its lease runs out. Returns the lease, or 0. */
int64_t etcd_put_leased(const char *key, struct slice value, int64_t seconds, struct buffer *error);
bool etcd_renew(int64_t lease, struct buffer *error); /* False with no error if it has run out. */
