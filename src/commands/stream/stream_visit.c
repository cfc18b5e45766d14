#include "commands/stream/stream_visit.h"

#include "store/changelog/effects.h"

bool visit_begin(struct visit *visit, struct db *db, struct slice key, struct slice group) {
    visit->stream = db_edit_stream(db, key, &visit->edit);
    visit->group = visit->stream ? stream_group_to_edit(visit->stream, group) : NULL;
    visit->consumer = NULL;
    visit->now_ms = db_now_ms(db);
    return visit->group;
}

bool visit_begin_reading(struct visit *visit, struct db *db, struct slice key, struct slice group) {
    db_peek(db, key);
    return visit_begin(visit, db, key, group);
}

void visit_as(struct visit *visit, struct slice name) {
    visit->consumer = map_get(&visit->group->consumers, name);
    if (visit->consumer) {
        visit->consumer->seen_ms = visit->now_ms;
        return;
    }
    visit->consumer = group_add_consumer(visit->group, name, visit->now_ms);
    db_commit_quietly(&visit->edit, "xgroup-createconsumer", 1);
    DB_EFFECT(visit->edit.db, S("XGROUP"), S("CREATECONSUMER"), visit->edit.key,
              map_key(visit->group), name);
}

static void log_claim(const struct visit *visit, const struct stream_pending *pending) {
    DB_EFFECT(visit->edit.db, S("XCLAIM"), visit->edit.key, map_key(visit->group),
              map_key(visit->consumer), S("0"), ID_SLICE(pending->id), S("TIME"),
              INT_SLICE(pending->delivered_ms), S("RETRYCOUNT"), INT_SLICE(pending->deliveries),
              S("FORCE"), S("JUSTID"), S("LASTID"), ID_SLICE(visit->group->last_id));
}

void visit_deliver(struct visit *visit, struct stream_id id, int64_t delivered_ms,
                   int64_t deliveries) {
    struct stream_pending *pending = group_assign(visit->group, id, visit->consumer);
    pending->delivered_ms = delivered_ms;
    pending->deliveries = deliveries;
    log_claim(visit, pending);
}

void visit_forget(struct visit *visit, struct stream_pending pending) {
    group_acknowledge(visit->group, pending.id);
    log_claim(visit, &pending);
}

void visit_log_position(const struct visit *visit) {
    DB_EFFECT(visit->edit.db, S("XGROUP"), S("SETID"), visit->edit.key, map_key(visit->group),
              ID_SLICE(visit->group->last_id), S("ENTRIESREAD"),
              INT_SLICE(visit->group->entries_read));
}
