#include "commands/stream/stream_group_op.h"

#include "engine/keywatch/key_blocking.h"
#include "store/changelog/effects.h"

bool group_op_begin(struct group_op *op, struct db *db, struct slice key, struct slice group) {
    op->stream = db_edit_stream(db, key, &op->edit);
    op->group = op->stream ? stream_group_to_edit(op->stream, group) : NULL;
    op->consumer = NULL;
    op->now_ms = db_now_ms(db);
    return op->group;
}

bool group_op_begin_reading(struct group_op *op, struct db *db, struct slice key,
                            struct slice group) {
    db_peek(db, key);
    return group_op_begin(op, db, key, group);
}

void group_op_set_consumer(struct group_op *op, struct slice name) {
    op->consumer = map_get(&op->group->consumers, name);
    if (op->consumer) {
        op->consumer->seen_ms = op->now_ms;
        return;
    }
    op->consumer = group_add_consumer(op->group, name, op->now_ms);
    db_commit_quietly(&op->edit, "xgroup-createconsumer", 1);
    DB_EFFECT(op->edit.db, S("XGROUP"), S("CREATECONSUMER"), op->edit.key, map_key(op->group),
              name);
}

static void log_claim(const struct group_op *op, const struct stream_pending *pending) {
    DB_EFFECT(op->edit.db, S("XCLAIM"), op->edit.key, map_key(op->group), map_key(op->consumer),
              S("0"), ID_SLICE(pending->id), S("TIME"), INT_SLICE(pending->delivered_ms),
              S("RETRYCOUNT"), INT_SLICE(pending->deliveries), S("FORCE"), S("JUSTID"), S("LASTID"),
              ID_SLICE(op->group->last_id));
}

void group_op_deliver(struct group_op *op, struct stream_id id, int64_t delivered_ms,
                      int64_t deliveries) {
    struct stream_pending pending = {id, op->consumer, delivered_ms, deliveries};
    group_deliver(op->group, pending);
    log_claim(op, &pending);
}

void group_op_forget(struct group_op *op, struct stream_pending pending) {
    group_acknowledge(op->group, pending.id);
    log_claim(op, &pending);
}

void group_op_wake_readers(const struct group_op *op) {
    blocking_key_changed(op->edit.db, key_make(op->edit.key));
}

void group_op_log_position(const struct group_op *op) {
    DB_EFFECT(op->edit.db, S("XGROUP"), S("SETID"), op->edit.key, map_key(op->group),
              ID_SLICE(op->group->last_id), S("ENTRIESREAD"), INT_SLICE(op->group->entries_read));
}
