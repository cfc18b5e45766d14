#include "replication/replica/crew.h"

#include "engine/admission/gates.h"
#include "engine/admission/pause.h"
#include "engine/exec/call.h"
#include "engine/stats/command_listeners.h"
#include "engine/stats/statistics.h"
#include "os/thread.h"
#include "replication/state/backlog.h"
#include "replication/state/history.h"
#include "replication/state/role.h"
#include "store/changelog/events.h"
#include "store/deputy.h"

enum {
    PARTS = 16,
    LEAST_INPUT = 32 * 1024, /* With less waiting, the replica is keeping up. */
    LEAST_WRITES = 256,      /* Fewer would be done before another worker woke. */
    MOST_WRITES = 2048,
    WRITES_PER_HELPER = 128,
    MOST_WORDS = 8 * MOST_WRITES,
    LONGEST_REST_BYTES = 1024 * 1024,
};

/* A write that failed would leave later ones applied without it. These have no options that could
 * be unknown here, so on data that is the master's, they succeed as they did there. */
static const char plain_writes[] =
    "set append setbit incr incrby decr decrby del unlink pexpireat persist pfadd "
    "lpush rpush lpop rpop lset lrem ltrim hset hmset hsetnx hdel hincrby sadd srem "
    "zadd zincrby zrem zpopmin zpopmax zremrangebyrank zremrangebyscore";

static bool is_plain[MAX_COMMANDS];
static unsigned most_helpers;

static struct part {
    alignas(CACHE_LINE) VECTOR(struct request) writes;
    struct reply reply;
    const struct request *failed; /* Its error is in `reply`. */
} parts[PARTS];

static struct db *deputies[PARTS];
static struct task calls_for_help[MAX_WORKERS];

/* The run. Helpers see it through `untaken`, and hand back their parts through `unfinished`. */
static struct client *applier;
static struct slice *words;
static size_t word_count, write_count;
static struct shard_set run_shards;
static _Atomic int untaken, unfinished;

/* Applying */

static void apply_part(struct part *part, struct db *deputy) {
    struct request *writes = part->writes.items;
    int64_t ticks = 0;
    for (size_t i = 0, fetched = 0; i < part->writes.count && !part->failed; i++) {
        if (i == fetched) {
            fetched += requests_prefetch(writes + i, MIN(part->writes.count - i, BATCH_LIMIT), NULL,
                                         deputy, true);
            ticks = clock_ticks();
        }
        reply_rewind(&part->reply, 0);
        if (call_as_deputy(deputy, applier, &writes[i], &part->reply, &ticks) != STATUS_OK)
            part->failed = &writes[i];
    }
}

static void take_parts(struct task *call) {
    for (int left = untaken; left > 0;) {
        if (!atomic_compare_exchange_weak(&untaken, &left, left - 1)) continue;
        apply_part(&parts[left - 1], deputies[left - 1]);
        unfinished--;
        left = untaken;
    }
}

/* It waits only for parts that a helper has begun, so a busy worker holds nothing up. */
static void apply_run(struct client *master) {
    for (size_t i = 0; i < PARTS; i++) db_deputize(client_db(master), deputies[i]);
    applier = master;
    unfinished = PARTS;
    untaken = PARTS;
    for (unsigned i = 1; i <= MIN(most_helpers, write_count / WRITES_PER_HELPER); i++) {
        unsigned id = (master->reactor->id + i) % workers_count();
        loop_post(reactor_at(id)->loop, &calls_for_help[id]);
    }
    take_parts(NULL);
    for (unsigned attempt = 0; unfinished > 0; attempt++) back_off(attempt);
}

/* Gathering */

static void prepare(void) {
    for (struct slice names = slice_of(plain_writes); names.size;)
        is_plain[registry_find(slice_split(&names, ' '))->id] = true;
    for (size_t i = 0; i < PARTS; i++) deputies[i] = db_create();
    for (unsigned id = 0; id < MAX_WORKERS; id++) calls_for_help[id].run = take_parts;
    unsigned cpus = thread_cpu_count();
    most_helpers = MIN(workers_count(), cpus) - 1;
}

static bool add_to_run(struct request request) {
    if (!request.count || !request_has_lone_key(&request) || !is_plain[request.command->id] ||
        !command_arity_allows(request.command, request.count) ||
        word_count + request.count > MOST_WORDS)
        return false;
    request.words = memcpy(words + word_count, request.words, request.count * sizeof *words);
    word_count += request.count;
    write_count++;
    shard_set_add(&run_shards, request.lone_key.shard);
    VECTOR_PUSH(&parts[request.lone_key.shard * PARTS / SHARD_COUNT].writes, request);
    return true;
}

/* Returns the size of the run at the start of the input. An inline command's words would not last.
 */
static size_t gather_run(struct client *master, struct slice input) {
    struct batch *batch = &master->worker->scratch->batch;
    struct resp_parser parser = {.max_bulk_size = master->parser.max_bulk_size};
    size_t size = 0;
    if (!words) words = memory_alloc(MOST_WORDS * sizeof *words);
    word_count = write_count = 0;
    run_shards = (struct shard_set){0};
    for (size_t i = 0; i < PARTS; i++) parts[i].writes.count = 0;
    while (write_count < MOST_WRITES &&
           batch_parse(batch, &parser, slice_skip(input, size)) == RESP_COMPLETE)
        for (size_t i = 0; i < batch->count; i++) {
            if (input.data[size] != '*' || !add_to_run(batch->requests[i])) return size;
            size = (size_t)(batch->ends[i] - input.data);
        }
    return size;
}

/* Locking */

/* Events and a monitor's lines are to come in the master's order. A replica that takes writes may
 * have data that is not the master's. */
static bool suits_crew(const struct client *master) {
    return !(master->flags & CLIENT_IN_MULTI) && !db_wants_events() && !command_listeners() &&
           !role_may_have_own_data() && !gate_is_closed(GATE_BUSY) && !master->killed &&
           !pause_is_on();
}

static bool try_lock(struct client *master) {
    struct db *db = client_db(master);
    if (!db_try_lock_shards(db, &run_shards, LOCK_EXCLUSIVE)) return false;
    if (!suits_crew(master)) {
        db_unlock(db);
        return false;
    }
    db_return_token(db);
    db_select(db, master->db_id);
    db_set_time(db, worker_now_ms(master->worker));
    db_set_policy(db, (struct db_policy){EXPIRY_IGNORE, .client_id = master->id});
    return true;
}

static void finish(struct client *master, struct slice run) {
    bool has_failed = false;
    for (struct part *part = parts; part < parts + PARTS; part++) {
        if (part->failed)
            master->link_ops->note_failure(master, part->failed, buffer_slice(&part->reply.bytes));
        has_failed |= part->failed != NULL;
        part->failed = NULL;
        if (part->reply.bytes.capacity > READ_SIZE) buffer_free(&part->reply.bytes);
    }
    if (has_failed)
        client_kill(master);
    else
        history_relay(run, master->db_id);
    db_recall(client_db(master), deputies, PARTS);
    db_unlock(client_db(master));
    tally_add(&master->facts.commands, (int64_t)write_count);
    statistics_add(ENGINE_PARALLEL_WRITES, (int64_t)write_count);
    master->seen_units = UINT64_MAX;
}

/* Looking for a run costs a second parse of what is found. So after each look in vain, twice as
 * much of the stream goes by before the next. */
size_t crew_apply(struct client *master, struct slice input) {
    static int64_t rest_bytes, rests_until;
    if (input.size < LEAST_INPUT || workers_count() == 1 || !suits_crew(master)) return 0;
    if (!deputies[0]) prepare();
    int64_t offset = backlog_end();
    if (!most_helpers || (offset < rests_until && rests_until - offset <= rest_bytes)) return 0;
    size_t size = gather_run(master, input);
    if (write_count < LEAST_WRITES || !try_lock(master)) {
        rest_bytes = MIN(MAX(2 * rest_bytes, LEAST_INPUT / 8), LONGEST_REST_BYTES);
        rests_until = offset + rest_bytes;
        return 0;
    }
    rest_bytes = 0;
    apply_run(master);
    finish(master, slice_head(input, size));
    return size;
}
