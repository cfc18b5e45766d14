#include "engine/exec/serve_blocked.h"

#include "engine/admission/admission.h"
#include "engine/admission/fence.h"
#include "engine/exec/call.h"
#include "engine/keywatch/key_blocking.h"
#include "engine/keywatch/tracking.h"
#include "store/changelog/effects.h"
#include "store/keyspace/policy.h"
#include "sync/pause_point.h"

/* The writes are the blocked client's own, as far as tracking's NOLOOP is concerned. */
static int64_t run_as(struct db *db, const struct client *client, struct reply *reply) {
    struct db_policy own = db_policy(db), borrowed = own;
    borrowed.client_id = client->id;
    db_set_policy(db, borrowed);
    int64_t ticks = call_again(db, client, blocking_request_of(client), reply);
    db_set_policy(db, own);
    return ticks;
}

static void serve(struct db *db, struct client *client) {
    const struct request *request = blocking_request_of(client);
    struct reply reply = {.resp3 = client->wait.resp3};
    if (admit(client, request, ON_WAKING, &reply) == REFUSED) {
        wait_refuse(client, &reply);
        return;
    }
    client->wait.ticks = run_as(db, client, &reply);
    tracking_note_served_reads(client, request);
    db_end_unit(db); /* It is in the log before its reply can leave. */
    if (fence_is_up) client->wait.served_term = fence_term();
    wait_answer(client, &reply);
    PAUSE_POINT("answered", "blocked");
}

/* Serving a client cannot help one that was passed over, so one pass through a queue is enough. */
static void serve_key(struct db *db, struct ready_key ready) {
    for (bool resumes = false;; resumes = true) {
        db_select(db, ready.db_id);
        struct client *client = blocking_claim(db, *ready.key, resumes);
        if (!client) return;
        serve(db, client);
    }
}

void serve_blocked(struct db *db, struct before_unlock *pending) {
    for (size_t i = 0; i < pending->ready_keys.count; i++) /* Serving may add more. */
        serve_key(db, pending->ready_keys.items[i]);
    for (size_t i = 0; i < pending->ready_keys.count; i++)
        memory_free(pending->ready_keys.items[i].key);
    VECTOR_FREE(&pending->ready_keys);
}
