#include "cli/connection/session.h"

#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "formats/resp/resp.h"

struct session {
    struct endpoint endpoint;
    struct slice *credentials; /* Owns the endpoint's, once a command has changed them. */
    char *host;                /* Owns the endpoint's, once the session has moved. */
    struct channel *channel;
    struct buffer output;
    bool is_in_transaction, is_watching;
    VECTOR(struct phrase) queued; /* Copies of the transaction's commands. */
};

const struct endpoint *session_endpoint(const struct session *session) {
    return &session->endpoint;
}

struct channel *session_channel(const struct session *session) {
    return session->channel;
}

bool session_is_in_transaction(const struct session *session) { return session->is_in_transaction; }

bool session_is_watching(const struct session *session) { return session->is_watching; }

/* Asking */

void session_queue(struct session *session, struct phrase command) {
    resp_write_command(&session->output, command.words, command.count);
}

void session_flush(struct session *session) {
    channel_send(session->channel, buffer_slice(&session->output));
    session->output.size = 0;
}

bool session_complain(const struct session *session) {
    if (interrupt_is_pending()) return false;
    return console_complain("Error: %s", channel_failure(session->channel));
}

struct answer *session_receive(struct session *session) {
    session_flush(session);
    struct answer *answer = answer_read(session->channel);
    if (!answer) session_complain(session);
    return answer;
}

struct answer *session_ask(struct session *session, struct phrase command) {
    session_queue(session, command);
    struct answer *answer = session_receive(session);
    if (!answer || answer->kind != ANSWER_ERROR) return answer;
    console_complain("%.*s failed: %.*s", SLICE_ARGS(command.words[0]), SLICE_ARGS(answer->text));
    answer_free(answer);
    return NULL;
}

bool session_tell(struct session *session, struct phrase command) {
    struct answer *answer = session_ask(session, command);
    bool is_done = answer != NULL;
    answer_free(answer);
    return is_done;
}

/* Following */

static void end_transaction(struct session *session) {
    for (size_t i = 0; i < session->queued.count; i++)
        memory_free((void *)session->queued.items[i].words);
    VECTOR_FREE(&session->queued);
    session->is_in_transaction = session->is_watching = false;
}

static void follow_sign_in(struct session *session, struct slice user, struct slice password) {
    memory_free(session->credentials);
    session->credentials = words_copy((struct slice[]){user, password}, 2);
    session->endpoint.user = session->credentials[0];
    session->endpoint.password = session->credentials[1];
}

static void follow_hello(struct session *session, struct phrase command) {
    number_parse_int(phrase_at(command, 1), &session->endpoint.protocol);
    for (size_t at = 2; at < command.count; at += 2) {
        if (!slice_is(command.words[at], "auth")) continue; /* SETNAME, and its one value. */
        follow_sign_in(session, phrase_at(command, at + 1), phrase_at(command, at + 2));
        at++;
    }
}

static void follow_reset(struct session *session) {
    end_transaction(session);
    session->endpoint.user = session->endpoint.password = (struct slice){0};
    session->endpoint.database = 0;
    session->endpoint.protocol = 2;
}

static void follow_success(struct session *session, struct phrase command) {
    if (phrase_starts(command, "select"))
        number_parse_int(phrase_at(command, 1), &session->endpoint.database);
    else if (phrase_starts(command, "auth"))
        follow_sign_in(session, command.count > 2 ? command.words[1] : S("default"),
                       command.words[command.count - 1]);
    else if (phrase_starts(command, "hello"))
        follow_hello(session, command);
    else if (phrase_starts(command, "multi"))
        session->is_in_transaction = true;
    else if (phrase_starts(command, "watch|unwatch"))
        session->is_watching = phrase_starts(command, "watch");
    else if (phrase_starts(command, "discard"))
        end_transaction(session);
    else if (phrase_starts(command, "reset"))
        follow_reset(session);
}

void session_follow(struct session *session, struct phrase command, const struct answer *answer) {
    if (session->is_in_transaction && answer_is_status(answer, "QUEUED")) {
        command.words = words_copy(command.words, command.count);
        VECTOR_PUSH(&session->queued, command);
    } else if (phrase_starts(command, "exec")) {
        for (size_t i = 0; i < MIN(session->queued.count, answer->parts.count); i++)
            if (answer_at(answer, i)->kind != ANSWER_ERROR)
                follow_success(session, session->queued.items[i]);
        end_transaction(session);
    } else if (answer->kind != ANSWER_ERROR) {
        follow_success(session, command);
    }
}

/* Connecting */

static bool sign_in(struct session *session) {
    struct slice user = session->endpoint.user, password = session->endpoint.password;
    if (user.data) return session_tell(session, PHRASE(S("AUTH"), user, password));
    return !password.data || session_tell(session, PHRASE(S("AUTH"), password));
}

static bool connect_anew(struct session *session) {
    const struct endpoint *endpoint = &session->endpoint;
    struct channel *channel = channel_open(endpoint);
    if (!channel) return false;
    channel_close(session->channel);
    session->channel = channel;
    session->is_watching = false;
    struct slice database = INT_SLICE(endpoint->database);
    return (sign_in(session) &&
            (!endpoint->database || session_tell(session, PHRASE(S("SELECT"), database))) &&
            (endpoint->protocol != 3 || session_tell(session, PHRASE(S("HELLO"), S("3"))))) ||
           channel_fail(channel, "the server refused the session");
}

struct session *session_open(const struct endpoint *endpoint) {
    struct session *session = NEW(struct session, *endpoint);
    if (connect_anew(session)) return session;
    session_close(session);
    return NULL;
}

bool session_revive(struct session *session) {
    channel_has_input(session->channel);
    if (!channel_failure(session->channel)) return true;
    if (session->is_in_transaction) {
        end_transaction(session);
        return console_complain("The transaction was lost with the connection. Nothing was sent.");
    }
    if (!connect_anew(session)) return false;
    console_note("Connected again.");
    return true;
}

bool session_move(struct session *session, struct slice host, int64_t port) {
    struct endpoint endpoint = session->endpoint;
    char *new_host = memory_copy_text(host.size ? host : slice_of(endpoint.host));
    endpoint.host = new_host;
    endpoint.port = port;
    endpoint.socket_path = NULL;
    struct session *other = session_open(&endpoint);
    if (!other) return memory_free(new_host), false;
    other->host = new_host;
    other->credentials = session->credentials;
    session->credentials = NULL;

    struct session former = *session;
    *session = *other;
    *other = former;
    session_close(other);
    return true;
}

void session_close(struct session *session) {
    end_transaction(session);
    channel_close(session->channel);
    buffer_free(&session->output);
    memory_free(session->credentials);
    memory_free(session->host);
    memory_free(session);
}
