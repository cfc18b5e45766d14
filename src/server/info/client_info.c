#include "server/info/client_info.h"

#include "commands/keys/migrate_links.h"
#include "engine/client/client_list.h"
#include "engine/client/limits.h"
#include "engine/registry/info.h"
#include "replication/master/replicas.h"

enum { RECENT_SECONDS = 8 };

/* The largest buffers of any client, at one instant in each of the last few seconds. */
static struct buffer_peaks { _Atomic int64_t input, output; } recent_peaks[RECENT_SECONDS];

static void raise_peaks(struct buffer_peaks *peaks, int64_t input, int64_t output) {
    if (input > peaks->input) peaks->input = input;
    if (output > peaks->output) peaks->output = output;
}

struct sample {
    struct buffer_peaks *peaks;
    int64_t active_from_ms, active;
    struct shared_output shared;
};

static _Atomic int64_t active_clients, shared_bytes, orphaned_bytes;

static void add_output(struct client *client, void *context) {
    struct shared_output *sum = context;
    if (client->facts.flags & CLIENT_REPLICA) return;
    sum->bytes += client->facts.shared_size;
    sum->orphaned_bytes += client->facts.orphaned_size;
    client_review_shared_output(client);
}

struct shared_output client_info_shared_output(void) {
    struct shared_output sum = {0};
    client_list_each(add_output, &sum);
    return sum;
}

static void measure(struct client *client, void *context) {
    struct sample *sample = context;
    raise_peaks(sample->peaks, client->facts.input_capacity, client->facts.output_capacity);
    sample->active += client->facts.last_active_ms >= sample->active_from_ms;
    add_output(client, &sample->shared);
}

void client_info_sample(void) {
    static int64_t sampled_second;
    int64_t second = clock_steady_ms() / 1000;
    if (second == sampled_second) return;
    sampled_second = second;
    struct sample sample = {&recent_peaks[second % RECENT_SECONDS], clock_unix_ms() - 1000};
    sample.peaks->input = sample.peaks->output = 0;
    client_list_each(measure, &sample);
    active_clients = sample.active;
    shared_bytes = sample.shared.bytes;
    orphaned_bytes = sample.shared.orphaned_bytes;
}

static void write_clients(struct info *info) {
    struct buffer_peaks peaks = {0};
    for (int i = 0; i < RECENT_SECONDS; i++)
        raise_peaks(&peaks, recent_peaks[i].input, recent_peaks[i].output);
    info_int(info, "connected_clients", (int64_t)client_list_count() - replicas_count(0).connected);
    info_int(info, "active_clients", active_clients);
    info_int(info, "maxclients", limits_max_clients());
    info_int(info, "client_recent_max_input_buffer", peaks.input);
    info_int(info, "client_recent_max_output_buffer", peaks.output);
}

static void write_memory(struct info *info) {
    info_int(info, "mem_clients_normal_shared", shared_bytes);
    info_int(info, "mem_clients_normal_unshared", orphaned_bytes);
}

static void write_stats(struct info *info) {
    info_int(info, "migrate_cached_sockets", (int64_t)migrate_links_count());
}

const struct info_part client_info[] = {
    {INFO_CLIENTS, write_clients}, {INFO_MEMORY, write_memory}, {INFO_STATS, write_stats}, {0}};
