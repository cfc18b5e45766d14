#include "cluster/peers/relay.h"

#include "engine/pubsub/pubsub.h"
#include "formats/resp/resp.h"
#include "sync/mutex.h"

enum { MOST_WAITING_BYTES = 1024 * 1024 };

static struct loop *link_loop;
static void (*send_frames)(struct slice frames, size_t count);

static struct mutex mutex = MUTEX(RANK_RELAY);
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static struct outbox {
    struct buffer frames;
    size_t count;
} outbox;

static void empty_outbox(struct task *task) {
    mutex_lock(&mutex);
    struct outbox taken = outbox;
    outbox = (struct outbox){0};
    pthread_cond_broadcast(&has_room);
    mutex_unlock(&mutex);
    if (taken.count) send_frames(buffer_slice(&taken.frames), taken.count);
    buffer_free(&taken.frames);
}

static void relay(struct slice channel, struct slice message) {
    static struct task task = {empty_outbox};
    mutex_lock(&mutex);
    while (outbox.frames.size > MOST_WAITING_BYTES) mutex_wait(&mutex, &has_room);
    resp_write_command(&outbox.frames, (struct slice[]){S("PUBLISH"), channel, message}, 3);
    bool is_first = outbox.count++ == 0;
    mutex_unlock(&mutex);
    if (is_first) loop_post(link_loop, &task);
}

void relay_open(struct loop *loop, void (*send)(struct slice frames, size_t count)) {
    link_loop = loop;
    send_frames = send;
    pubsub_set_relay(relay);
}
