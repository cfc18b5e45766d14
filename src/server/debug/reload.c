#include "server/debug/reload.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/client/client_wait.h"
#include "os/thread.h"
#include "persistence/aof/aof.h"
#include "persistence/aof/aof_folder.h"
#include "persistence/aof/aof_load.h"
#include "persistence/aof/aof_rewrite.h"
#include "persistence/snapshot/dump_file.h"
#include "persistence/snapshot/saver.h"
#include "replication/replication.h"
#include "replication/state/role.h"
#include "scripting/libraries.h"
#include "store/changelog/effects.h"
#include "store/databases.h"
#include "store/dataset.h"
#include "sync/heartbeat.h"

enum { NAP_US = 1000 };

/* RELOAD */

static void replace_from_snapshot(struct db *db, struct buffer *error) {
    struct load load = {0};
    if (dump_file_read(&load) && !load.dataset) buffer_printf(&load.error, "%s", strerror(ENOENT));
    if (!load.error.size) load_install(&load, db);
    buffer_append(error, buffer_slice(&load.error));
    load_free(&load);
}

static void add_key(struct db *db, struct rdb_record *record, bool replaces, struct buffer *error) {
    if (record->db_id >= database_count())
        buffer_printf(error, "it has a database that this server lacks");
    else if (!replaces && db_has_live_key(db, record->db_id, record->key.key))
        buffer_printf(error, "one of its keys exists already; MERGE replaces those");
    if (error->size) {
        rdb_key_free(&record->key);
        return;
    }
    db_select(db, record->db_id);
    db_restore(db, &record->key);
}

static void add_from_snapshot(struct db *db, bool replaces, struct buffer *error) {
    int fd = open(dump_file_name(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        buffer_printf(error, "%s", strerror(errno));
        return;
    }
    struct rdb_reader *reader = rdb_reader_open(fd);
    for (struct rdb_record record; !error->size && rdb_read(reader, &record) != RDB_RECORD_END;) {
        if (record.kind == RDB_RECORD_KEY) add_key(db, &record, replaces, error);
        if (record.kind == RDB_RECORD_ERROR) buffer_printf(error, "%s", record.error);
    }
    rdb_reader_close(reader);
    close(fd);
    db_effect_none(db);
}

enum status debug_reload(struct client *client, struct args *args, struct reply *reply) {
    enum { MERGE, NOFLUSH, NOSAVE, OPTIONS };
    bool given[OPTIONS] = {false};
    for (int option; (option = ARGS_PICK(args, "MERGE", "NOFLUSH", "NOSAVE")) >= 0;)
        given[option] = true;
    if (args_more(args))
        return reply_error(reply,
                           "ERR DEBUG RELOAD only supports the MERGE, NOFLUSH and NOSAVE options.");
    if (loading_is_under_way() || saver_lacks_data())
        return reply_error(reply, "ERR Another load has yet to succeed");
    struct db *db = client_db(client);
    db_lock_all(db);
    db_end_unit(db);
    int failure = given[NOSAVE] ? 0 : dump_file_save_here(db);
    if (failure)
        return reply_error(reply, "ERR cannot save %s: %s", dump_file_name(), strerror(failure));

    struct buffer error = {0};
    heartbeat_begin_excuse();
    if (given[NOFLUSH])
        add_from_snapshot(db, given[MERGE], &error);
    else
        replace_from_snapshot(db, &error);
    heartbeat_end_excuse();
    if (!given[NOSAVE]) dump_file_note_loaded();
    if (given[NOSAVE] && (given[NOFLUSH] || !error.size)) replication_start_over();
    enum status status =
        error.size
            ? reply_error(reply, "ERR Error trying to load the RDB dump: %s", buffer_text(&error))
            : reply_ok(reply);
    buffer_free(&error);
    return status;
}

/* LOADAOF. A replay takes its own locks, so it runs on another thread while clients get LOADING. */

static void take_all_when_not_rewriting(struct db *db) {
    for (db_take_token(db); aof_rewrite_status().is_running; db_take_token(db)) {
        db_unlock(db);
        usleep(NAP_US);
    }
    db_lock_all(db);
}

static void load_log(void *client) {
    struct db *db = db_create();
    take_all_when_not_rewriting(db);
    aof_switch(false);
    saver_note_data_missing(true);
    libraries_flush();
    dataset_install(db, dataset_create());
    db_unlock(db);

    struct buffer error = {0};
    if (aof_load(db, &error) != AOF_LOADED)
        log_fatal("DEBUG LOADAOF failed: %s", buffer_text(&error));
    db_take_token(db);
    db_lock_all(db);
    saver_note_data_missing(false);
    aof_switch(aof_is_wanted());
    dump_file_note_loaded();
    loading_end();
    db_unlock(db);
    db_destroy(db);

    struct reply reply = {0};
    reply_ok(&reply);
    wait_answer(client, &reply);
}

enum status debug_load_log(struct client *client, struct args *args, struct reply *reply) {
    if (!args->blocker || role_is_replica() || loading_is_under_way())
        return reply_error(
            reply, "ERR DEBUG LOADAOF needs a master that is not loading, outside any transaction");
    if (access(aof_manifest_path().text, F_OK) != 0)
        return reply_error(reply, "ERR There is no append-only log to load");
    db_lock_all(client_db(client));
    pthread_t thread; /* It starts by waiting for the token, which this command holds. */
    int failure = thread_try_start(&thread, "loader", load_log, client);
    if (failure) return reply_error(reply, "ERR cannot start a thread: %s", strerror(failure));
    pthread_detach(thread);
    loading_begin(0);
    wait_begin_claimed(client);
    return STATUS_OK;
}
