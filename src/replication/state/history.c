#include "replication/state/history.h"

#include "base/rng.h"
#include "engine/exec/durability.h"
#include "replication/state/backlog.h"
#include "replication/state/role.h"
#include "store/changelog/journal.h"
#include "store/databases.h"
#include "store/keyspace/lock_rules.h"
#include "text/number.h"

enum { NO_DB = -1, FRAMING_SIZE = 64 /* MULTI, SELECT and EXEC. */ };

static struct history history;
static atomic_bool is_valid;
static _Atomic uint64_t adoptions;

/* The source of new bytes. The backlog's lock guards it, and the two variables after it.
 *
 *   OWN_WRITES <--> FROZEN <--> MASTER_STREAM
 *
 * A change of role passes through FROZEN, so the two sources never mix under one id. */
static enum source { FROZEN, OWN_WRITES, MASTER_STREAM } source;
static int selected = NO_DB;  /* The database of the last command in the stream. */
static int64_t asked_at = -1; /* Where the last GETACK ends. */

const struct history *history_ids(void) {
    ASSERT(thread_uses_token());
    return &history;
}

bool history_is_valid(void) { return is_valid; }
void history_invalidate(void) { is_valid = false; }
uint64_t history_adoptions(void) { return adoptions; }

bool history_parse_id(struct slice text, struct history_id *id) {
    if (text.size != HISTORY_ID_DIGITS) return false;
    *id = (struct history_id){0};
    memcpy(id->text, text.data, text.size);
    return strspn(id->text, "0123456789abcdefABCDEF") == text.size;
}

static struct history_id new_id(void) {
    struct history_id id;
    rng_secure_hex(id.text, HISTORY_ID_DIGITS);
    return id;
}

/* Adding */

static void add_units(const struct effect_unit *units, size_t count) {
    backlog_lock();
    if (LIKELY(source == OWN_WRITES)) {
        for (const struct effect_unit *unit = units; unit < units + count; unit++) {
            effect_unit_write(backlog_tail(unit->commands.size + FRAMING_SIZE), unit, &selected);
            durability_note_streamed(backlog_publish());
        }
    }
    backlog_unlock();
}

static struct effect_sink sink = {STREAM_FOR_REPLICAS, add_units};

static int64_t add_bytes(struct slice bytes) {
    buffer_append(backlog_tail(bytes.size), bytes);
    return backlog_publish();
}

void history_relay(struct slice bytes, int db_id) {
    backlog_lock();
    if (LIKELY(source == MASTER_STREAM)) {
        durability_note_streamed(add_bytes(bytes));
        selected = db_id;
    }
    backlog_unlock();
}

void history_ping(void) {
    backlog_lock();
    if (source == OWN_WRITES) add_bytes(S("*1\r\n$4\r\nPING\r\n"));
    backlog_unlock();
}

void history_ask_for_acks(void) {
    backlog_lock();
    if (source == OWN_WRITES && asked_at != backlog_end())
        asked_at = add_bytes(S("*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"));
    backlog_unlock();
}

int history_selected_db(void) {
    backlog_lock();
    int db_id = MAX(selected, 0);
    backlog_unlock();
    return db_id;
}

void history_reselect(void) {
    backlog_lock();
    if (source == OWN_WRITES) selected = NO_DB;
    backlog_unlock();
}

/* Changing the source and the id */

static void set_source(enum source new_source) {
    ASSERT(role_may_change());
    effect_sink_attach(&sink, new_source == OWN_WRITES);
    backlog_lock();
    ASSERT(new_source == FROZEN || source == FROZEN || source == new_source);
    source = new_source;
    backlog_unlock();
}

void history_record_master(void) {
    ASSERT(role_is_replica() && is_valid);
    set_source(MASTER_STREAM);
}
void history_freeze(void) { set_source(FROZEN); }

static void take_only_id(struct history_id id) {
    history.id = id;
    memset(history.previous_id.text, '0', HISTORY_ID_DIGITS);
    history.previous_end = -1;
}

void history_change_id(void) {
    ASSERT(thread_holds_all());
    take_only_id(new_id());
}

void history_adopt(struct history_id id, int64_t offset, int db_id) {
    ASSERT(offset >= 0 && db_id >= NO_DB && db_id < database_count());
    history_freeze();
    take_only_id(id);
    adoptions++;
    is_valid = true;
    backlog_reset(offset);
    backlog_lock();
    selected = db_id;
    asked_at = -1;
    durability_note_streamed(offset);
    backlog_unlock();
}

void history_discard(void) {
    history_adopt(new_id(), backlog_end(), NO_DB);
    is_valid = false;
}

void history_erase(void) {
    history_discard();
    backlog_reset(0);
    durability_note_streamed(0);
}

void history_shift_id(struct history_id id) {
    ASSERT(thread_holds_all());
    history.previous_id = history.id;
    history.previous_end = backlog_end();
    history.id = id;
}

void history_record_own_writes(void) {
    history_freeze(); /* PUBLISH and pings hold no shard, and must not move the end meanwhile. */
    if (is_valid)
        history_shift_id(new_id());
    else
        history_adopt(new_id(), backlog_end(), NO_DB);
    durability_note_streamed(backlog_end());
    set_source(OWN_WRITES);
    history_reselect();
}

/* Snapshots */

#define OWN_DATA_FIELD "replica-was-writable"

bool history_has_own_data(const struct load *load) { return load_field(load, OWN_DATA_FIELD).data; }

void history_write_aux(struct rdb_out *out) {
    ASSERT(thread_holds_all());
    if (!is_valid) return;
    backlog_lock();
    int64_t offset = backlog_end(), db_id = MAX(selected, 0);
    backlog_unlock();
    rdb_write_aux(out, "repl-stream-db", INT_SLICE(db_id));
    rdb_write_aux(out, "repl-id", slice_of(history.id.text));
    rdb_write_aux(out, "repl-offset", INT_SLICE(offset));
    if (role_is_replica() && role_may_have_own_data()) rdb_write_aux(out, OWN_DATA_FIELD, S("1"));
}

static bool read_number(const struct load *load, const char *name, int64_t limit, int64_t *number) {
    struct slice text = load_field(load, name);
    return text.data && number_parse_int(text, number) && *number >= 0 && *number < limit;
}

bool history_read_aux(const struct load *load, struct history_id *id, int64_t *offset, int *db_id) {
    int64_t number;
    bool has_db_id = read_number(load, "repl-stream-db", database_count(), &number);
    *db_id = has_db_id ? (int)number : 0;
    return has_db_id && history_parse_id(load_field(load, "repl-id"), id) &&
           read_number(load, "repl-offset", HISTORY_OFFSET_LIMIT, offset);
}
