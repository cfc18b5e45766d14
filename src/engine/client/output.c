#include "engine/client/output.h"

#include "engine/client/limits.h"
#include "engine/stats/statistics.h"

enum {
    SEND_LIMIT = 4 * 1024 * 1024, /* In one turn. */
    KEPT_OUTPUT = 1024 * 1024,
};

static void swap_buffers(struct buffer *a, struct buffer *b) {
    struct buffer first = *a;
    *a = *b;
    *b = first;
}

void output_borrow(struct client *client) {
    if (!client->reply.bytes.data)
        swap_buffers(&client->reply.bytes, &client->worker->scratch->spare_output);
}

static void return_buffer(struct client *client) {
    struct buffer *output = &client->reply.bytes, *spare = &client->worker->scratch->spare_output;
    output->size = 0;
    if (output->capacity <= KEPT_OUTPUT && output->capacity > spare->capacity)
        swap_buffers(output, spare);
    buffer_free(output);
}

static void finish(struct client *client) {
    client->reply_sent = 0;
    if (UNLIKELY(client->reply.splices.list.items)) splices_free(&client->reply.splices);
    return_buffer(client);
}

void output_set_aside(struct client *client) {
    struct buffer *output = &client->reply.bytes;
    if (output->size > SMALL_OUTPUT) return;
    struct buffer copy = {0};
    buffer_append(&copy, buffer_slice(output));
    return_buffer(client);
    *output = copy;
}

/* Returns how many of the pieces are left. */
static size_t trim_to_limit(struct slice *pieces, size_t count, size_t limit) {
    size_t kept = 0;
    for (size_t room = limit; kept < count && room > 0; room -= pieces[kept++].size)
        pieces[kept] = slice_head(pieces[kept], room);
    return kept;
}

static ssize_t write_some(struct client *client, size_t most) {
    struct slice pieces[CONNECTION_MAX_PIECES];
    size_t count = splices_gather(&client->reply.splices, buffer_slice(&client->reply.bytes),
                                  client->reply_sent, pieces, CONNECTION_MAX_PIECES);
    return connection_write_pieces(&client->connection, pieces,
                                   trim_to_limit(pieces, count, MIN(most, SEND_LIMIT)));
}

static void count_write(struct client *client, ssize_t sent) {
    tally_add(&client->facts.bytes_out, sent);
    statistics_add(ENGINE_BYTES_OUT, sent);
    if (UNLIKELY(limits_has_idle_timeout()) && sent)
        PUBLISH_FACT(client, last_active_ms, clock_unix_ms());
    statistics_add(ENGINE_WRITES, sent > 0);
    tally_add(&client->reactor->writes, sent > 0);
    if ((int64_t)client_output_size(client) > client->facts.output_peak)
        PUBLISH_FACT(client, output_peak, client_output_size(client));
}

size_t output_send(struct client *client, size_t most) {
    ASSERT_SERVES(client);
    struct reply *reply = &client->reply;
    ssize_t sent = client_output_size(client) && most ? write_some(client, most) : 0;
    if (sent == CONNECTION_ENDED) {
        /* Commands that have arrived still run; reading will find the end. */
        finish(client);
        return 0;
    }
    count_write(client, sent);
    client->reply_sent = splices_advance(&reply->splices, client->reply_sent, (size_t)sent);
    if (client->reply_sent == reply->bytes.size) {
        finish(client);
    } else if (client->reply_sent > reply->bytes.size / 2) {
        buffer_drop_front(&reply->bytes, client->reply_sent);
        splices_drop_front(&reply->splices, client->reply_sent);
        client->reply_sent = 0;
    }
    return (size_t)sent;
}
