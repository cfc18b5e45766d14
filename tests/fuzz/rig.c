#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hashing.h"
#include "base/log.h"
#include "base/rng.h"
#include "engine/admission/acl_check.h"
#include "engine/client/client_list.h"
#include "engine/client/client_wait.h"
#include "engine/client/inbox.h"
#include "engine/client/limits.h"
#include "engine/exec/disconnect.h"
#include "engine/exec/dispatch.h"
#include "engine/exec/pipeline.h"
#include "scripting/libraries.h"
#include "scripting/run/run.h"
#include "scripting/scripts.h"
#include "server/config/acl_setup.h"
#include "server/lifecycle/server.h"
#include "settings/settings.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/entries/reaper.h"
#include "store/entries/record.h"
#include "store/flush.h"
#include "store/keyspace/census.h"
#include "text/glob.h"
#include "values.h"

enum { LONGEST_STRING = 64 * 1024, SWEEP_US = 1000 };

static const int64_t FIRST_INSTANT_MS = 2000000000000;

static int64_t now_ms;
static struct worker *worker;
static struct client *clients[RIG_CLIENTS];

/* Stand-ins, which the linker puts in the place of the server's functions and the system's. */

#define INSTEAD_OF(name) __asm__("__wrap_" #name)

int64_t read_fixed_date(void) INSTEAD_OF(clock_unix_us);
void stop_slow_script(struct client *client) INSTEAD_OF(pipeline_serve_others);
PRINTF_LIKE(1, 2) void abort_at_refusal(const char *format, ...) INSTEAD_OF(process_fail);
void forbid_sockets(void) INSTEAD_OF(socket);
void forbid_lookups(void) INSTEAD_OF(getaddrinfo);
int skip_sync(int fd) INSTEAD_OF(fsync);

int64_t read_fixed_date(void) { return now_ms * 1000; }
void stop_slow_script(struct client *client) { run_current()->stop_reason = "ERR too slow"; }
void forbid_sockets(void) { log_panic("a fuzz target tried to open a socket"); }
void forbid_lookups(void) { log_panic("a fuzz target tried to look up a host"); }
int skip_sync(int fd) { return 0; }

void abort_at_refusal(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    abort();
}

/* Starting */

static const char *const settings[][2] = {
    {"loglevel", "nothing"},
    {"databases", "2"},
    {"notify-keyspace-events", "AKEmn"},
    {"busy-reply-threshold", "10"},
    {"lua-memory-limit", "4mb"},
    {"hash-max-listpack-entries", "4"},
    {"hash-max-listpack-value", "16"},
    {"list-max-listpack-size", "3"},
    {"set-max-intset-entries", "5"},
    {"set-max-listpack-entries", "4"},
    {"zset-max-listpack-entries", "4"},
    {"zset-max-listpack-value", "16"},
    {"stream-node-max-entries", "3"},
    {"hll-sparse-max-bytes", "60"},
};

/* Any other admin command is refused, so that a new one is safe here until someone has looked. */
static const char *const harmless_admin_commands[] = {
    "acl|*",      "client|kill", "client|list", "client|no-evict", "client|unblock",
    "config|get", "latency|*",   "monitor",     "pfdebug",         "slowlog|*",
};

static bool is_harmless(const struct known_command *command) {
    for (size_t i = 0; i < COUNT_OF(harmless_admin_commands); i++)
        if (glob_match(slice_of(harmless_admin_commands[i]), slice_of(command->full_name)))
            return true;
    return !(command->categories & ACL_ADMIN) && command != registry_find(S("migrate"));
}

static enum status refuse(struct db *db, struct args *args, struct reply *reply) {
    return reply_error(reply, "ERR not while fuzzing");
}

void rig_start(void) {
    *rng_of_thread() = rng_create(0);
    server_register();
    for (unsigned id = 0; id < registry_count(); id++)
        if (!is_harmless(registry_at(id)))
            ((struct known_command *)registry_at(id))->row.run = refuse;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        REQUIRE(!setting_parse(settings_find(slice_of(settings[i][0])), slice_of(settings[i][1])));
    limits_cap_bulk_size(LONGEST_STRING);
    clock_calibrate();

    reaper_start();
    worker = reactor_create()->worker;
    rig_reset();
}

/* Replies */

/* Consumes one reply, which must be whole. Returns the byte that tells its kind. */
static char take_reply(struct slice *rest) {
    struct slice line = slice_split(rest, '\r');
    REQUIRE(line.size && !memchr(line.data, '\n', line.size) && slice_starts_with(*rest, S("\n")));
    *rest = slice_skip(*rest, 1);
    char kind = *line.data;
    REQUIRE(kind);
    if (strchr("+-_,#(", kind)) return kind;
    int64_t count;
    REQUIRE(strchr(":$=*~>%", kind) && number_parse_int(slice_skip(line, 1), &count));
    if (kind == ':' || (count == -1 && strchr("$*", kind))) return kind;
    REQUIRE(count >= 0 && (size_t)count <= rest->size);
    if (strchr("$=", kind)) {
        REQUIRE(slice_starts_with(slice_skip(*rest, count), S("\r\n")));
        *rest = slice_skip(*rest, count + 2);
    } else {
        for (count *= kind == '%' ? 2 : 1; count > 0; count--) take_reply(rest);
    }
    return kind;
}

/* Empties a client's output, and returns how many replies it held. */
static size_t take_output(struct client *client) {
    size_t count = 0;
    for (struct slice rest = buffer_slice(&client->reply.bytes); rest.size; count++)
        take_reply(&rest);
    reply_rewind(&client->reply, 0);
    return count;
}

/* Clients */

static struct client *open_client(void) {
    struct client *client = memory_alloc_zeroed(sizeof *client);
    client->connection.watch.fd = -1;
    client_init(client, worker->reactor);
    client->worker = worker;
    acl_begin_as_default(client);
    client_list_add(client);
    return client;
}

static void close_client(unsigned number) {
    if (clients[number]) client_free(clients[number]);
    clients[number] = NULL;
}

/* Does what a turn on its worker would. */
static void tend(unsigned number) {
    struct client *client = clients[number];
    if (!client) return;
    if (client->flags & CLIENT_BLOCKED) wait_resume_if_answered(client);
    inbox_drain(client);
    take_output(client);
    client_publish_facts(client);
    if (client->killed || client->flags & CLIENT_CLOSING) close_client(number);
}

/* A subscription is confirmed once for each channel, and some commands change who is answered. */
static bool owes_one_reply(const struct client *client, const struct known_command *command) {
    if (client->reply_mode != REPLY_ON) return false;
    if (!command) return true;
    unsigned flags = command->row.flags | client->transaction.any_flags;
    return !(flags & CMD_REPLIES_BY_PUSH) && command != registry_find(S("monitor"));
}

bool rig_run(unsigned number, const struct slice *words, size_t count) {
    if (clients[number] && wait_give_up(clients[number], NULL)) tend(number);
    if (!clients[number]) clients[number] = open_client();
    struct client *client = clients[number];

    struct request request = {words, count};
    request_set_command(&request, registry_resolve(words, count));
    bool is_owed = owes_one_reply(client, request.command);
    worker->ticks = clock_ticks();
    enum outcome outcome = dispatch(client, &request);
    REQUIRE(outcome != OUTCOME_LATER);
    size_t replies = take_output(client);
    if (is_owed && client->reply_mode == REPLY_ON && !client->killed)
        REQUIRE(replies == !(client->flags & CLIENT_BLOCKED));
    for (unsigned each = 0; each < RIG_CLIENTS; each++) tend(each);
    return outcome == OUTCOME_DONE;
}

void rig_run_lines(struct slice text) {
    struct words words = {0};
    while (text.size) {
        REQUIRE(words_split(&words, slice_split(&text, '\n')));
        rig_run(0, words.list.items, words.list.count);
    }
    words_free(&words);
}

/* Time and data */

void rig_pass_time(int64_t ms, bool sweeps) {
    worker->now_ms = now_ms += ms;
    while (sweeps && !sweeper_run(&worker->reactor->sweeper, worker->db, SWEEP_US)) continue;
}

struct db *rig_lock(void) {
    db_take_token(worker->db);
    db_set_time(worker->db, now_ms);
    return worker->db;
}

static void check_entry(const struct entry *entry, void *sum) {
    struct rdb_key key = record_of(entry);
    value_check(&key);
    *(uint64_t *)sum += key_fingerprint(&key, now_ms) * (2 * db_selected(worker->db) + 1);
}

uint64_t rig_check_data(void) {
    uint64_t sum = 0;
    struct db *db = rig_lock();
    census_vector all = census_take(db);
    for (size_t i = 0; i < all.count; i++) {
        db_select(db, all.items[i].db_id);
        db_each(db, NO_SLOT, check_entry, &sum);
    }
    VECTOR_FREE(&all);
    db_unlock(db);
    return sum;
}

void rig_flush(void) {
    for (unsigned number = 0; number < RIG_CLIENTS; number++) close_client(number);
    struct db *db = rig_lock();
    db_flush(db, ALL_DATABASES, FREE_NOW);
    db_command_ended(db, NULL, 0); /* Or the change would be charged to the next command. */
    libraries_flush();
    db_unlock(db);
}

/* Shards follow the date backwards only when it takes a long step. */
static void rewind_time(void) {
    now_ms = 0;
    db_lock_all(rig_lock());
    db_set_time(worker->db, now_ms);
    db_unlock(worker->db);
    worker->now_ms = now_ms = FIRST_INSTANT_MS;
}

void rig_reset(void) {
    rig_flush();
    if (now_ms != FIRST_INSTANT_MS) rewind_time();
    struct db *db = rig_lock();
    scripts_flush(db, false);
    db_unlock(db);
    acl_setup_start();
    *rng_of_thread() = rng_create(0);
}
