#include "persistence/snapshot/loader.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/admission/gates.h"
#include "engine/registry/info.h"
#include "scripting/libraries.h"
#include "store/databases.h"
#include "store/dataset.h"
#include "store/keyspace/lock_rules.h"
#include "store/keyspace/policy.h"
#include "store/keyspace/statistics.h"
#include "store/locks/script_lock.h"
#include "text/words.h"

enum {
    KEYS_PER_REPORT = 4096,
    BYTES_PER_REPORT = 256 * 1024,
    LOG_PERIOD_MS = 2000,
    SHOWN_KEY_BYTES = 100
};

/* The LOADING state */

static _Atomic int64_t started_ms, logged_ms, total_bytes, loaded_bytes;
static _Atomic int64_t last_load_keys, last_load_expired;

bool loading_is_under_way(void) { return gate_is_closed(GATE_LOADING); }

void loading_begin(uint64_t total) {
    started_ms = logged_ms = clock_unix_ms();
    total_bytes = (int64_t)MAX(total, 1);
    loaded_bytes = 0;
    expiry_hold(HOLD_LOADING, true);
    gate_close(GATE_LOADING, "LOADING Redis is loading the dataset in memory");
}

static double loaded_percent(void) { return 100.0 * (double)loaded_bytes / (double)total_bytes; }

void loading_progress(uint64_t bytes) {
    if (!loading_is_under_way()) return;
    loaded_bytes = MIN((int64_t)bytes, (int64_t)total_bytes);
    if (clock_unix_ms() - logged_ms < LOG_PERIOD_MS) return;
    logged_ms = clock_unix_ms();
    log_write(LOG_NOTICE, "Loading: %.0f%% done", loaded_percent());
}

void loading_end(void) {
    ASSERT(loading_is_under_way());
    expiry_hold(HOLD_LOADING, false);
    gate_open(GATE_LOADING);
}

void loading_note_expired(int64_t keys) { last_load_expired = keys; }

static void write_info(struct info *info) {
    bool is_loading = loading_is_under_way();
    info_int(info, "loading", is_loading);
    info_int(info, "rdb_last_load_keys_loaded", last_load_keys);
    info_int(info, "rdb_last_load_keys_expired", last_load_expired);
    if (!is_loading) return;
    double percent = loaded_percent(), seconds = (double)(clock_unix_ms() - started_ms) / 1000;
    info_int(info, "loading_start_time", started_ms / 1000);
    info_int(info, "loading_total_bytes", total_bytes);
    info_int(info, "loading_loaded_bytes", loaded_bytes);
    info_line(info, "loading_loaded_perc:%.2f", percent);
    info_line(info, "loading_eta_seconds:%.0f", percent ? seconds * (100 - percent) / percent : 1);
}

const struct info_part loader_info[] = {{INFO_PERSISTENCE, write_info}, {0}};

/* Reading */

static bool fail_at_key(struct load *load, struct slice key, const char *fault) {
    buffer_printf(&load->error, "the key ");
    words_quote(&load->error,
                log_hides_user_data ? S("*redacted*") : slice_head(key, SHOWN_KEY_BYTES));
    buffer_printf(&load->error, " %s", fault);
    return false;
}

static bool add_key(struct load *load, int db_id, struct rdb_key *key) {
    if (db_id < database_count()) {
        dataset_add(load->dataset, db_id, key);
        load->keys++;
        return true;
    }
    rdb_key_free(key);
    fail_at_key(load, key->key, "is in a database that this server lacks:");
    buffer_printf(&load->error, " set databases to more than %d", db_id);
    return false;
}

static void add_field(struct load *load, struct slice name, struct slice value) {
    if (map_get(&load->fields, name)) return;
    struct slice *copy = map_add(&load->fields, name, words_copy_size(&value, 1));
    words_copy_to(copy, &value, 1);
}

bool load_read(struct load *load, struct rdb_reader *reader) {
    ASSERT(!load->dataset);
    load->dataset = dataset_create();
    uint64_t next_report = 0;
    for (struct rdb_record record;;) {
        switch (rdb_read(reader, &record)) {
        case RDB_RECORD_KEY:
            if (!add_key(load, record.db_id, &record.key)) return false;
            if (rdb_reader_offset(reader) < next_report && load->keys % KEYS_PER_REPORT) break;
            next_report = rdb_reader_offset(reader) + BYTES_PER_REPORT;
            loading_progress(rdb_reader_offset(reader));
            if (load->may_go_on && !load->may_go_on(load)) return false;
            break;
        case RDB_RECORD_AUX: add_field(load, record.name, record.value); break;
        case RDB_RECORD_FUNCTION:
            VECTOR_PUSH(&load->libraries, words_copy(&record.value, 1));
            break;
        case RDB_RECORD_FOREIGN:
        case RDB_RECORD_ERROR: buffer_printf(&load->error, "%s", record.error); return false;
        case RDB_RECORD_END: {
            struct slice duplicate = dataset_seal(load->dataset);
            return !duplicate.data || fail_at_key(load, duplicate, "appears twice");
        }
        }
    }
}

static bool replace_libraries(const library_vector *libraries, struct reply *reply) {
    libraries_flush();
    for (size_t i = 0; i < libraries->count; i++) {
        reply_rewind(reply, 0);
        if (libraries_load(*libraries->items[i], false, ACCEPTED_LIBRARY_TIME_MS, reply) !=
            STATUS_OK)
            return false;
    }
    return true;
}

static void keep_library(struct slice code, void *libraries) {
    VECTOR_PUSH((library_vector *)libraries, words_copy(&code, 1));
}

static void free_libraries(library_vector *libraries) {
    for (size_t i = 0; i < libraries->count; i++) memory_free(libraries->items[i]);
    VECTOR_FREE(libraries);
}

static bool install_libraries(struct load *load) {
    library_vector old = {0};
    struct reply reply = {0};
    libraries_each_code(keep_library, &old);
    bool replaced = replace_libraries(&load->libraries, &reply);
    if (!replaced) {
        struct slice error = slice_skip(buffer_slice(&reply.bytes), 1);
        error = slice_split(&error, '\r');
        buffer_printf(&load->error, "a function library does not load: %.*s", SLICE_ARGS(error));
        replace_libraries(&old, &reply);
    }
    free_libraries(&old);
    buffer_free(&reply.bytes);
    return replaced;
}

bool load_install(struct load *load, struct db *db) {
    ASSERT(db_uses_token(db));
    ASSERT(load->dataset && !load->error.size);
    db_exclude_scripts(db);
    if (!install_libraries(load)) return false;
    dataset_install(db, load->dataset);
    load->dataset = NULL;
    last_load_keys = (int64_t)load->keys;
    last_load_expired = 0;
    /* As after FLUSHALL, the last snapshot holds other data, and so a new one is due. */
    store_count(STORE_CHANGES, last_load_keys);
    store_count(STORE_FULL_FLUSHES, 1);
    return true;
}

struct slice load_field(const struct load *load, const char *name) {
    const struct slice *value = map_get(&load->fields, slice_of(name));
    return value ? *value : (struct slice){0};
}

void load_discard(struct load *load) {
    if (load->dataset) dataset_destroy(load->dataset);
    load->dataset = NULL;
}

void load_free(struct load *load) {
    load_discard(load);
    free_libraries(&load->libraries);
    map_clear(&load->fields, NULL);
    buffer_free(&load->error);
}
