#include "replication/replica/handshake.h"

#include <stdio.h>

#include "replication/state/backlog.h"
#include "settings/settings.h"
#include "store/locks/locks.h"
#include "text/number.h"
#include "text/words.h"

/* Valkey sends a format with field deadlines only to a replica that claims its version 9. */
#define VALKEY_VERSION "9.0.0"

/* Settings. */
static const char *master_user = "", *master_password = "", *announced_ip = "";
static _Atomic int64_t announced_port;

static struct history_id node_id; /* Under the token. */

void handshake_set_node_id(const char *id) {
    snprintf(node_id.text, sizeof node_id.text, "%s", id);
}

/* What the handshake tells the master. It is copied first, since reading it needs the token. */
enum { USER, PASSWORD, HOST, PORT, ID, NEXT_BYTE, NODE_ID, FACT_COUNT };

static struct slice *copy_facts(struct db *db, int own_port) {
    db_take_token(db);
    int64_t port = announced_port ? announced_port : own_port;
    struct slice facts[] = {[USER] = slice_of(master_user),
                            [PASSWORD] = slice_of(master_password),
                            [HOST] = slice_of(announced_ip),
                            [PORT] = INT_SLICE(port),
                            [ID] = slice_of(history_is_valid() ? history_ids()->id.text : "?"),
                            [NEXT_BYTE] = INT_SLICE(history_is_valid() ? backlog_end() + 1 : -1),
                            [NODE_ID] = slice_of(node_id.text)};
    struct slice *copy = words_copy(facts, FACT_COUNT);
    db_unlock(db);
    return copy;
}

static bool begins(const struct buffer *line, const char *prefix) {
    return slice_starts_with(buffer_slice(line), slice_of(prefix));
}

static bool refuse(struct master_socket *master, const char *command, struct buffer *line) {
    return master_socket_fail(master, "it answered %s with: %s", command, buffer_text(line));
}

static bool authenticate(struct master_socket *master, struct buffer *line,
                         const struct slice *facts) {
    if (!ASK_MASTER(master, line, S("PING"))) return false;
    if (!begins(line, "+") && !begins(line, "-NOAUTH") && !begins(line, "-NOPERM") &&
        !begins(line, "-MISCONF"))
        return refuse(master, "PING", line);
    if (!facts[PASSWORD].size) return true;
    bool is_answered = facts[USER].size
                           ? ASK_MASTER(master, line, S("AUTH"), facts[USER], facts[PASSWORD])
                           : ASK_MASTER(master, line, S("AUTH"), facts[PASSWORD]);
    return is_answered && (begins(line, "+") || refuse(master, "AUTH", line));
}

/* A master may refuse any of these, and still sync. */
static bool send_replconf(struct master_socket *master, struct buffer *line,
                          const struct slice *facts) {
    return ASK_MASTER(master, line, S("REPLCONF"), S("listening-port"), facts[PORT]) &&
           (!facts[HOST].size ||
            ASK_MASTER(master, line, S("REPLCONF"), S("ip-address"), facts[HOST])) &&
           ASK_MASTER(master, line, S("REPLCONF"), S("capa"), S("eof"), S("capa"), S("psync2"),
                      S("capa"), S("any-rdb")) &&
           (!facts[NODE_ID].size ||
            ASK_MASTER(master, line, S("REPLCONF"), S("set-cluster-node-id"), facts[NODE_ID])) &&
           ASK_MASTER(master, line, S("REPLCONF"), S("version"), S(VALKEY_VERSION));
}

static struct psync_reply parse_psync_reply(struct master_socket *master, struct buffer *line,
                                            struct slice own_id) {
    struct psync_reply psync = {PSYNC_REFUSED};
    struct slice rest = buffer_slice(line);
    struct slice verb = slice_split(&rest, ' '), id = slice_split(&rest, ' ');
    if (slice_is(verb, "+CONTINUE") && history_parse_id(own_id, &psync.id) &&
        (!id.size || history_parse_id(id, &psync.id)))
        psync.kind = PSYNC_CONTINUE;
    else if (slice_is(verb, "+FULLRESYNC") && history_parse_id(id, &psync.id) &&
             number_parse_int(rest, &psync.offset) && psync.offset >= 0 &&
             psync.offset < HISTORY_OFFSET_LIMIT)
        psync.kind = PSYNC_FULLRESYNC;
    else
        refuse(master, "PSYNC", line);
    return psync;
}

struct psync_reply handshake(struct master_socket *master, struct db *db, int own_port,
                             bool hands_over) {
    struct slice *facts = copy_facts(db, own_port);
    struct slice words[] = {S("PSYNC"), facts[ID], facts[NEXT_BYTE], S("FAILOVER")};
    struct buffer line = {0};
    struct psync_reply psync = {PSYNC_NO_REPLY};
    if (authenticate(master, &line, facts) && send_replconf(master, &line, facts) &&
        master_socket_ask(master, &line, words, COUNT_OF(words) - !hands_over))
        psync = parse_psync_reply(master, &line, facts[ID]);
    buffer_free(&line);
    memory_free(facts);
    return psync;
}

// clang-format off
const struct setting handshake_settings[] = {
    {"masteruser", SETTING_TEXT, .text = &master_user, .alias = "primaryuser",
     .flags = SETTING_SECRET,
     .summary = "The user that a replica signs in to its master as."},
    {"masterauth", SETTING_TEXT, .text = &master_password, .alias = "primaryauth",
     .flags = SETTING_SECRET,
     .summary = "The password that a replica gives its master."},
    {"replica-announce-ip", SETTING_TEXT, .text = &announced_ip, .alias = "slave-announce-ip",
     .summary = "The address that a replica tells its master, if not the one it connects from."},
    {"replica-announce-port", SETTING_INT, &announced_port, 0, UINT16_MAX,
     .alias = "slave-announce-port",
     .summary = "The port that a replica tells its master, if not its own."},
    {0},
};
// clang-format on
