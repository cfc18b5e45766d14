#include "cli/cluster/node.h"

#include "cli/terminal/console.h"
#include "text/number.h"

enum { CONNECT_TIMEOUT_US = 10000000 };

struct node {
    char *host;
    struct buffer name;
    struct address peer;
    struct session *session;
    struct view view;
};

const char *node_name(const struct node *node) { return node->name.data; }

struct slice node_ip(const struct node *node) {
    return address_host(&node->peer);
}

const struct view *node_view(const struct node *node) { return &node->view; }

const struct member *node_self(const struct node *node) { return node->view.self; }

/* Asking */

void node_send(struct node *node, struct phrase command) {
    session_queue(node->session, command);
    session_flush(node->session);
}

bool node_has_answer(struct node *node) {
    return channel_has_input(session_channel(node->session));
}

struct answer *node_receive(struct node *node) {
    struct channel *channel = session_channel(node->session);
    struct answer *answer = answer_read(channel);
    if (!answer) console_complain("Lost %s: %s", node_name(node), channel_failure(channel));
    return answer;
}

bool node_accepted(const struct node *node, struct phrase command, const struct answer *answer) {
    if (answer->kind != ANSWER_ERROR) return true;
    return console_complain("%s refused %.*s%s%.*s: %.*s", node_name(node),
                            SLICE_ARGS(command.words[0]), command.count > 1 ? " " : "",
                            SLICE_ARGS(phrase_at(command, 1)), SLICE_ARGS(answer->text));
}

struct answer *node_ask(struct node *node, struct phrase command) {
    node_send(node, command);
    struct answer *answer = node_receive(node);
    if (!answer || node_accepted(node, command, answer)) return answer;
    answer_free(answer);
    return NULL;
}

bool node_ask_int(struct node *node, struct phrase command, int64_t *number) {
    struct answer *answer = node_ask(node, command);
    if (!answer) return false;
    *number = answer_int(answer);
    answer_free(answer);
    return true;
}

bool node_tell(struct node *node, struct phrase command) {
    return node_ask_int(node, command, &(int64_t){0});
}

struct answer *node_ask_with_ranges(struct node *node, struct phrase start,
                                    const range_vector *ranges) {
    struct buffer numbers = {0};
    for (size_t i = 0; i < ranges->count; i++)
        buffer_printf(&numbers, "%d %d ", ranges->items[i].first, ranges->items[i].last);
    slice_vector words = {0};
    for (size_t i = 0; i < start.count; i++) VECTOR_PUSH(&words, start.words[i]);
    for (struct slice rest = buffer_slice(&numbers); rest.size;)
        VECTOR_PUSH(&words, slice_split(&rest, ' '));
    struct answer *answer = node_ask(node, (struct phrase){words.items, words.count});
    VECTOR_FREE(&words);
    buffer_free(&numbers);
    return answer;
}

bool node_refresh(struct node *node) {
    struct answer *answer = node_ask(node, PHRASE(S("CLUSTER"), S("NODES")));
    if (!answer) return false;
    bool is_read = view_read(&node->view, answer->text);
    answer_free(answer);
    return is_read || console_complain("%s gave a malformed CLUSTER NODES", node_name(node));
}

/* Joining */

bool node_check_unused(struct node *node) {
    int64_t keys;
    if (node->view.members.count > 1)
        return console_complain("%s is not empty: it is in a cluster already", node_name(node));
    if (!node_ask_int(node, PHRASE(S("DBSIZE")), &keys)) return false;
    return !keys || console_complain("%s is not empty: it has keys", node_name(node));
}

/* MEET takes no host name, so it gets the address that the name led to. */
bool node_meet(struct node *node, const struct node *other) {
    int64_t port = session_endpoint(other->session)->port, bus_port = node_self(other)->bus_port;
    struct phrase meet =
        PHRASE(S("CLUSTER"), S("MEET"), node_ip(other), INT_SLICE(port), INT_SLICE(bus_port));
    if (bus_port < 1 || bus_port > UINT16_MAX) meet.count--;
    return node_tell(node, meet);
}

bool node_replicate(struct node *node, const struct node *master) {
    return node_tell(node, PHRASE(S("CLUSTER"), S("REPLICATE"), node_self(master)->id));
}

/* Connecting */

static struct endpoint endpoint_at(const char *host, int64_t port, const struct options *options) {
    struct endpoint endpoint = options->endpoint;
    endpoint.host = host;
    endpoint.port = port;
    endpoint.socket_path = NULL;
    endpoint.database = 0;
    endpoint.protocol = 2;
    endpoint.answer_timeout_us = options->cluster.timeout_ms * 1000;
    if (!endpoint.timeout_us)
        endpoint.timeout_us = MIN(endpoint.answer_timeout_us, CONNECT_TIMEOUT_US);
    return endpoint;
}

struct node *node_open(struct slice host, int64_t port, const struct options *options) {
    struct node *node = NEW(struct node, .host = memory_copy_text(host));
    struct endpoint endpoint = endpoint_at(node->host, port, options);
    endpoint_describe(&endpoint, &node->name);
    buffer_text(&node->name);
    node->session = session_open(&endpoint);
    if (!node->session || !node_refresh(node)) return node_close(node), NULL;
    node->peer = channel_peer_address(session_channel(node->session));
    return node;
}

struct node *node_open_address(struct slice address, const struct options *options) {
    struct slice host;
    int64_t port;
    if (endpoint_split_address(address, &host, &port) && host.size)
        return node_open(host, port, options);
    console_complain("'%.*s' is not HOST:PORT, with a port from 1 to 65535", SLICE_ARGS(address));
    return NULL;
}

void node_close(struct node *node) {
    if (!node) return;
    if (node->session) session_close(node->session);
    view_free(&node->view);
    buffer_free(&node->name);
    memory_free(node->host);
    memory_free(node);
}
