#include "engine/stats/hot_keys.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/rng.h"
#include "engine/registry/info.h"
#include "engine/stats/command_listeners.h"
#include "formats/resp/resp.h"
#include "structures/top_k.h"
#include "sync/counter.h"
#include "sync/mutex.h"
#include "text/number.h"
#include "text/words.h"

enum metric { METRIC_CPU, METRIC_NET, METRIC_COUNT };
enum { STRIPES = 64, DEFAULT_COUNT = 10, MAX_SECONDS = 1000000 };

/* Keys are spread over stripes by their shards, so that workers seldom wait for each other. */
static struct stripe {
    alignas(CACHE_LINE) struct mutex mutex;
    struct top_k *boards; /* One for each metric, from the stripe's first key on. */
} stripes[STRIPES] = {[0 ... STRIPES - 1] = {MUTEX(RANK_HOT_KEY_STRIPE)}};

struct moment {
    int64_t steady_ms, user_ms, system_ms;
};

static struct mutex session_mutex = MUTEX(RANK_HOT_KEY_SESSION);
static struct session {
    bool wanted[METRIC_COUNT], exists;
    int64_t count, seconds, ratio, start_unix_ms;
    struct moment start, end;
    bool selects_slots;
    struct slot_set slots;
} session;

static _Atomic int64_t sample_ratio = 1;
static atomic_bool is_passed_over[SLOT_COUNT];
static struct slot_set own_slots; /* In cluster mode. The session's mutex guards it. */
static struct counter all_ticks, all_bytes, selected_ticks, selected_bytes, sampled_ticks,
    sampled_bytes, own_ticks;

static bool is_active(void) { return command_listeners() & LISTENER_HOT_KEYS; }

/* Counting */

static void charge(struct key key, int64_t ticks, int64_t bytes) {
    struct stripe *stripe = &stripes[key.shard % STRIPES];
    mutex_lock(&stripe->mutex);
    if (is_active()) {
        if (!stripe->boards)
            stripe->boards = memory_alloc_zeroed(METRIC_COUNT * sizeof *stripe->boards);
        top_k_add(&stripe->boards[METRIC_CPU], key.bytes, key.hash, ticks);
        top_k_add(&stripe->boards[METRIC_NET], key.bytes, key.hash, bytes);
    }
    mutex_unlock(&stripe->mutex);
}

void hot_keys_note(const struct request *request, int64_t ticks, size_t reply_size) {
    int64_t start = clock_ticks();
    struct plan plan = {0};
    plan_make(&plan, request);
    int64_t bytes = (int64_t)(resp_command_size(request->words, request->count) + reply_size),
            count = (int64_t)plan.keys.count;
    if (count) {
        counter_add(&all_ticks, ticks);
        counter_add(&all_bytes, bytes);
    }
    bool is_selected = count && !is_passed_over[plan.keys.items[0].key.slot];
    if (is_selected) {
        counter_add(&selected_ticks, ticks);
        counter_add(&selected_bytes, bytes);
    }
    if (is_selected && rng_below(rng_of_thread(), (uint64_t)sample_ratio) == 0) {
        counter_add(&sampled_ticks, ticks);
        counter_add(&sampled_bytes, bytes);
        for (size_t i = 0; i < plan.keys.count; i++)
            charge(plan.keys.items[i].key, ticks / count, bytes / count);
    }
    plan_free(&plan);
    counter_add(&own_ticks, clock_ticks() - start);
}

/* The session */

static int64_t ms_of(struct timeval time) { return time.tv_sec * 1000 + time.tv_usec / 1000; }

static struct moment now(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (struct moment){clock_steady_ms(), ms_of(usage.ru_utime), ms_of(usage.ru_stime)};
}

static void stop(void) {
    ASSERT(mutex_is_held(&session_mutex));
    command_listeners_set(LISTENER_HOT_KEYS, false);
    session.end = now();
}

static void forget(void) {
    ASSERT(mutex_is_held(&session_mutex));
    for (struct stripe *stripe = stripes; stripe < stripes + STRIPES; stripe++) {
        mutex_lock(&stripe->mutex);
        for (int i = 0; stripe->boards && i < METRIC_COUNT; i++) top_k_clear(&stripe->boards[i]);
        memory_free(stripe->boards);
        stripe->boards = NULL;
        mutex_unlock(&stripe->mutex);
    }
    struct counter *totals[] = {&all_ticks,     &all_bytes,     &selected_ticks, &selected_bytes,
                                &sampled_ticks, &sampled_bytes, &own_ticks};
    for (size_t i = 0; i < COUNT_OF(totals); i++) counter_reset(totals[i]);
    session.exists = false;
}

static void args_metrics(struct args *args, bool wanted[METRIC_COUNT]) {
    if (!args_take_with(args, "METRICS", 1)) args_fail(args, "ERR METRICS parameter is required");
    int64_t count = args_int_in(args, 1, METRIC_COUNT, "ERR METRICS count must be > 0 and <= 2");
    if (count > (int64_t)args_left(args))
        args_fail(args, "ERR METRICS count does not match number of metric types provided");
    while (count-- > 0 && args_more(args)) {
        int metric = ARGS_PICK(args, [METRIC_CPU] = "CPU", [METRIC_NET] = "NET");
        if (metric < 0)
            args_next(args);
        else if (wanted[metric])
            args_fail(args, "ERR METRICS %s defined more than once!", metric ? "NET" : "CPU");
        else
            wanted[metric] = true;
    }
    if (!wanted[METRIC_CPU] && !wanted[METRIC_NET])
        args_fail(args, "ERR METRICS no valid metrics passed. Supported: CPU|NET");
}

static void args_slots(struct args *args, struct session *plan) {
    if (!keys_have_slots) args_fail(args, "ERR SLOTS parameter cannot be used in non-cluster mode");
    if (plan->selects_slots) args_fail(args, "ERR SLOTS parameter already specified");
    plan->selects_slots = true;
    int64_t count = args_int_in(args, 1, SLOT_COUNT, "ERR SLOTS count must be between 1 and 16384");
    if (count > (int64_t)args_left(args)) args_fail(args, "ERR not enough slot numbers provided");
    while (count-- > 0 && args_more(args)) {
        unsigned slot =
            (unsigned)args_int_in(args, 0, SLOT_COUNT - 1, "ERR Invalid or out of range slot");
        if (!slot_set_has(&own_slots, slot))
            args_fail(args, "ERR slot %u not handled by this node", slot);
        if (slot_set_has(&plan->slots, slot)) args_fail(args, "ERR duplicate slot number");
        slot_set_add(&plan->slots, slot);
    }
}

static void args_option(struct args *args, struct session *plan) {
    if (args_take_with(args, "COUNT", 1))
        plan->count = args_int_in(args, 1, TOP_K_PLACES, "ERR COUNT must be between 1 and 64");
    else if (args_take_with(args, "DURATION", 1))
        plan->seconds =
            args_int_in(args, 1, MAX_SECONDS, "ERR DURATION must be between 1 and 1000000");
    else if (args_take_with(args, "SAMPLE", 1))
        plan->ratio = args_int_in(args, 1, INT32_MAX, "ERR SAMPLE ratio must be positive");
    else if (args_take_with(args, "SLOTS", 1))
        args_slots(args, plan);
    else
        args_reject(args, ERR_SYNTAX);
}

static enum status start_session(struct args *args, struct reply *reply) {
    if (is_active()) return reply_error(reply, "ERR hotkey tracking session already in progress");
    struct session plan = {.exists = true, .count = DEFAULT_COUNT, .ratio = 1};
    args_metrics(args, plan.wanted);
    while (args_more(args)) args_option(args, &plan);
    if (args_error(args)) return args_error(args);
    forget();
    session = plan;
    session.start = now();
    session.start_unix_ms = clock_unix_ms();
    sample_ratio = plan.ratio;
    for (unsigned slot = 0; keys_have_slots && slot < SLOT_COUNT; slot++)
        is_passed_over[slot] = plan.selects_slots && !slot_set_has(&plan.slots, slot);
    command_listeners_set(LISTENER_HOT_KEYS, true);
    return reply_ok(reply);
}

static enum status stop_session(struct args *args, struct reply *reply) {
    if (!is_active()) return reply_null(reply);
    stop();
    return reply_ok(reply);
}

static enum status reset_session(struct args *args, struct reply *reply) {
    if (is_active())
        return reply_error(reply, "ERR hotkey tracking session in progress, stop tracking first");
    forget();
    return reply_ok(reply);
}

/* Reporting */

struct standing {
    int64_t weight;
    struct slice *key; /* From words_copy. */
};

static int heaviest_first(const void *a, const void *b) {
    const struct standing *first = a, *second = b;
    return (first->weight < second->weight) - (first->weight > second->weight);
}

static void reply_ranking(struct reply *reply, const char *name, enum metric metric, int64_t unit) {
    VECTOR(struct standing) ranking = {0};
    for (struct stripe *stripe = stripes; stripe < stripes + STRIPES; stripe++) {
        mutex_lock(&stripe->mutex);
        for (size_t i = 0; stripe->boards && i < stripe->boards[metric].count; i++) {
            struct slice key = buffer_slice(&stripe->boards[metric].names[i]);
            VECTOR_PUSH(&ranking, (struct standing){top_k_weight(&stripe->boards[metric], i),
                                                    words_copy(&key, 1)});
        }
        mutex_unlock(&stripe->mutex);
    }
    if (ranking.count) qsort(ranking.items, ranking.count, sizeof *ranking.items, heaviest_first);
    size_t shown = MIN(ranking.count, (size_t)session.count);
    reply_text(reply, name);
    reply_array(reply, 2 * shown);
    for (size_t i = 0; i < shown; i++) {
        reply_string(reply, *ranking.items[i].key);
        reply_int(reply, (ranking.items[i].weight + unit - 1) / unit);
    }
    for (size_t i = 0; i < ranking.count; i++) memory_free(ranking.items[i].key);
    VECTOR_FREE(&ranking);
}

static void reply_selected_slots(struct reply *reply) {
    struct slot_set slots = session.selects_slots ? session.slots : own_slots;
    if (!keys_have_slots) slot_set_add_range(&slots, (struct slot_range){0, SLOT_COUNT - 1});
    reply_text(reply, "selected-slots");
    size_t mark = reply_mark(reply), count = 0;
    EACH_SLOT_RANGE (range, &slots) {
        reply_array(reply, range.last > range.first ? 2 : 1);
        reply_int(reply, range.first);
        if (range.last > range.first) reply_int(reply, range.last);
        count++;
    }
    reply_array_at(reply, mark, count);
}

static void reply_totals(struct reply *reply, const char *sampled, const char *selected,
                         const char *all, const struct counter *totals[3], int64_t unit) {
    if (session.selects_slots && session.ratio > 1)
        reply_int_field(reply, sampled, counter_read(totals[0]) / unit);
    if (session.selects_slots) reply_int_field(reply, selected, counter_read(totals[1]) / unit);
    reply_int_field(reply, all, counter_read(totals[2]) / unit);
}

static enum status report_session(struct args *args, struct reply *reply) {
    if (!session.exists) return reply_null(reply);
    struct moment start = session.start, end = is_active() ? now() : session.end;
    bool cpu = session.wanted[METRIC_CPU], net = session.wanted[METRIC_NET];
    reply_array(reply, 1);
    reply_map(reply, 7U + 3 * cpu + 2 * net + session.selects_slots * (session.ratio > 1 ? 4 : 2));
    reply_int_field(reply, "tracking-active", is_active());
    reply_int_field(reply, "sample-ratio", session.ratio);
    reply_selected_slots(reply);
    reply_totals(reply, "sampled-commands-selected-slots-us", "all-commands-selected-slots-us",
                 "all-commands-all-slots-us",
                 (const struct counter *[]){&sampled_ticks, &selected_ticks, &all_ticks},
                 clock_ticks_per_us());
    reply_totals(reply, "net-bytes-sampled-commands-selected-slots",
                 "net-bytes-all-commands-selected-slots", "net-bytes-all-commands-all-slots",
                 (const struct counter *[]){&sampled_bytes, &selected_bytes, &all_bytes}, 1);
    reply_int_field(reply, "collection-start-time-unix-ms", session.start_unix_ms);
    reply_int_field(reply, "collection-duration-ms", end.steady_ms - start.steady_ms);
    if (cpu) reply_int_field(reply, "total-cpu-time-user-ms", end.user_ms - start.user_ms);
    if (cpu) reply_int_field(reply, "total-cpu-time-sys-ms", end.system_ms - start.system_ms);
    if (net) reply_int_field(reply, "total-net-bytes", counter_read(&sampled_bytes));
    if (cpu) reply_ranking(reply, "by-cpu-time-us", METRIC_CPU, clock_ticks_per_us());
    if (net) reply_ranking(reply, "by-net-bytes", METRIC_NET, 1);
    return STATUS_OK;
}

/* Entry points, which take the session's lock */

void hot_keys_note_own_slots(const struct slot_set *slots) {
    mutex_lock(&session_mutex);
    own_slots = *slots;
    mutex_unlock(&session_mutex);
}

void hot_keys_check_time(void) {
    if (!is_active()) return;
    mutex_lock(&session_mutex);
    int64_t elapsed_ms = clock_steady_ms() - session.start.steady_ms;
    if (is_active() && session.seconds && elapsed_ms >= session.seconds * 1000) stop();
    mutex_unlock(&session_mutex);
}

static enum status cmd_hotkeys(struct db *db, struct args *args, struct reply *reply) {
    struct slice action = args->words[1];
    mutex_lock(&session_mutex);
    enum status status = slice_is(action, "start")   ? start_session(args, reply)
                         : slice_is(action, "stop")  ? stop_session(args, reply)
                         : slice_is(action, "reset") ? reset_session(args, reply)
                                                     : report_session(args, reply);
    mutex_unlock(&session_mutex);
    return status;
}

static void write_info(struct info *info) {
    mutex_lock(&session_mutex);
    if (session.exists) {
        info_int(info, "hotkeys-tracking-active", is_active());
        info_int(info, "hotkeys-cmd-cpu-time",
                 counter_read(&own_ticks) / clock_ticks_per_us() / 1000);
    }
    mutex_unlock(&session_mutex);
}

const struct info_part hot_key_info[] = {{INFO_HOTKEYS, write_info}, {0}};

// clang-format off
static const struct command subcommands[] = {
    {"start", cmd_hotkeys, .arity = -2, .flags = CMD_ADMIN | CMD_NO_SCRIPT,
     .syntax = "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] "
               "[SLOTS count slot [slot ...]]",
     .summary = "Begins to look for the keys that take the most time or traffic."},
    {"stop", cmd_hotkeys, .arity = 2, .flags = CMD_ADMIN | CMD_NO_SCRIPT,
     .summary = "Stops looking, and keeps what was found."},
    {"get", cmd_hotkeys, .arity = 2, .flags = CMD_ADMIN | CMD_NO_SCRIPT,
     .summary = "Reports the hottest keys so far."},
    {"reset", cmd_hotkeys, .arity = 2, .flags = CMD_ADMIN | CMD_NO_SCRIPT,
     .summary = "Forgets what a stopped session found."},
    {0},
};

const struct command hot_key_commands[] = {
    {"hotkeys", .arity = -2, .subcommands = subcommands, .summary = "Finds the busiest keys."},
    {0},
};
// clang-format on
