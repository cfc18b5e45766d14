#include "cluster/peers/meeting.h"

#include "formats/resp/resp.h"

enum { CONNECT_MS = 2000 };

int node_peer_port(const struct node *node) {
    return connection_requires_tls(FOR_PEERS) ? node->description.tls_port : node->description.port;
}

void meeting_write_opening(struct buffer *out, const char *purpose, struct id proof,
                           struct id caller, struct slice subject) {
    struct slice words[] = {S("CLUSTER"),          S("PEER"),
                            slice_of(purpose),     slice_of(proof.text),
                            slice_of(caller.text), subject};
    resp_write_command(out, words, COUNT_OF(words));
}

struct exchange *meeting_call_at(const char *host, int port, struct slice opening,
                                 struct buffer *error) {
    struct exchange *exchange =
        exchange_open(slice_of(host), INT_SLICE(port), FOR_PEERS, CONNECT_MS);
    if (exchange && exchange_send(exchange, opening)) {
        exchange_set_patience(exchange, MEETING_PATIENCE_MS, NULL);
        return exchange;
    }
    buffer_printf(error, "cannot connect to %s:%d", host, port);
    if (exchange) exchange_close(exchange);
    return NULL;
}

struct exchange *meeting_call(const struct cluster_map *map, const struct node *node,
                              const char *purpose, struct slice subject, struct buffer *error) {
    struct buffer opening = {0};
    meeting_write_opening(&opening, purpose, map->head.secret, map->local.my_id, subject);
    struct exchange *exchange =
        meeting_call_at(node->description.ip, node_peer_port(node), buffer_slice(&opening), error);
    buffer_free(&opening);
    return exchange;
}

bool meeting_hear(struct exchange *exchange, struct slice *text, struct buffer *error) {
    struct slice line = exchange_read_line(exchange);
    if (text) *text = line.size ? slice_skip(line, 1) : line;
    if (slice_starts_with(line, S("+"))) return true;
    if (!slice_starts_with(line, S("-")))
        buffer_append(error, S("the other node does not answer"));
    else
        buffer_printf(error, "the other node says: %.*s",
                      SLICE_ARGS(slice_skip(
                          line, slice_starts_with(line, S("-ERR ")) ? strlen("-ERR ") : 1)));
    return false;
}

static bool send_line(struct exchange *exchange, const char *opening, struct slice text) {
    struct buffer line = {0};
    buffer_printf(&line, "%s%.*s", opening, SLICE_ARGS(text));
    buffer_blank_controls(&line, 0);
    buffer_append(&line, S("\r\n"));
    bool is_sent = exchange_send(exchange, buffer_slice(&line));
    buffer_free(&line);
    return is_sent;
}

bool meeting_say(struct exchange *exchange, struct slice text) {
    return send_line(exchange, "+", text);
}
void meeting_refuse(struct exchange *exchange, struct slice reason) {
    send_line(exchange, "-ERR ", reason);
}

void meeting_conclude(struct exchange *exchange, struct buffer *error) {
    if (error->size)
        meeting_refuse(exchange, buffer_slice(error));
    else
        meeting_say(exchange, S("OK"));
    buffer_free(error);
}
