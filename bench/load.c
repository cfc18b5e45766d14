/* A RESP load generator cheap enough for the server to be the bottleneck. It talks to loopback.
 *
 *   load PORT CONNECTIONS PIPELINE LIMIT TEMPLATE [RATE]
 *
 * Each connection sends PIPELINE rounds of the template (see rounds.h) and awaits their replies.
 * LIMIT is a number of rounds, or of seconds ("2s"). With RATE, rounds fall due that many times a
 * second, and a wait for a free connection counts as latency. Prints one line of JSON. */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "memory/vector.h"
#include "rounds.h"

enum { INPUT_SIZE = 256 * 1024, EVENTS = 256, PATIENCE_MS = 60 * 1000, LONGEST_US = 4000 * 1000 };

struct link {
    int fd;
    int64_t awaited, due_us;
    size_t held;
    char input[INPUT_SIZE];
};

struct load {
    struct rounds *rounds;
    struct buffer output;
    int64_t pipeline, sent, limit, start_us, end_us;
    double rate;
    int poller;
    VECTOR(struct link *) idle;
    size_t busy;
};

static uint32_t replies_by_us[LONGEST_US];

static void add_link(struct load *load, uint16_t port) {
    struct link *link = calloc(1, sizeof *link);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    link->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(link->fd, (struct sockaddr *)&address, sizeof address) != 0) err(2, "connect");
    setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    epoll_ctl(load->poller, EPOLL_CTL_ADD, link->fd, &(struct epoll_event){EPOLLIN, {link}});
    VECTOR_PUSH(&load->idle, link);
}

static bool has_more(const struct load *load, int64_t now_us) {
    return load->sent < load->limit && now_us < load->end_us;
}

static void send_what_is_due(struct load *load) {
    for (int64_t now_us; load->idle.count && has_more(load, now_us = clock_steady_us());) {
        int64_t due_us = load->rate ? load->start_us + 1e6 * load->sent / load->rate : now_us;
        if (due_us > now_us) return;
        struct link *link = load->idle.items[--load->idle.count];
        int64_t count = MIN(load->pipeline, load->limit - load->sent);
        load->output.size = 0;
        rounds_write(load->rounds, &load->output, count);
        link->awaited = count * rounds_commands(load->rounds);
        link->due_us = due_us;
        load->sent += count;
        load->busy++;
        ssize_t size = (ssize_t)load->output.size;
        if (send(link->fd, load->output.data, size, MSG_NOSIGNAL) != size) err(2, "send");
    }
}

/* Steps over every whole RESP2 element held. An array adds its elements to those awaited. */
static void skip_replies(struct link *link) {
    char *at = link->input, *end = at + link->held;
    while (at < end) {
        char *next = at + 1;
        uint64_t number = 0;
        for (; next < end && *next != '\r'; next++) number = number * 10 + (*next - '0');
        if (*at == '$' && at[1] != '-') next += number + 2;
        if ((next += 2) > end) break;
        if (*at == '-') errx(1, "%.*s", (int)(next - at - 2), at);
        link->awaited += *at == '*' && at[1] != '-' ? (int64_t)number - 1 : -1;
        at = next;
    }
    memmove(link->input, at, link->held = end - at);
}

static void receive(struct load *load, struct link *link) {
    ssize_t size = recv(link->fd, link->input + link->held, INPUT_SIZE - link->held, 0);
    if (size <= 0) errx(2, "the connection ended, or a reply is too large");
    link->held += size;
    skip_replies(link);
    if (link->awaited) return;
    int64_t waited_us = clock_steady_us() - link->due_us;
    replies_by_us[MIN(waited_us, LONGEST_US - 1)]++;
    VECTOR_PUSH(&load->idle, link);
    load->busy--;
    send_what_is_due(load);
}

static void run(struct load *load) {
    while (send_what_is_due(load), load->busy || has_more(load, clock_steady_us())) {
        struct epoll_event ready[EVENTS];
        int count = epoll_wait(load->poller, ready, EVENTS, load->rate ? 0 : PATIENCE_MS);
        if (count <= 0 && (!load->rate || clock_steady_us() - load->end_us > PATIENCE_MS * 1000L))
            errx(2, "no reply");
        for (int i = 0; i < count; i++) receive(load, ready[i].data.ptr);
    }
}

static int percentile_us(double share) {
    uint64_t total = 0, seen = 0;
    for (int us = 0; us < LONGEST_US; us++) total += replies_by_us[us];
    for (int us = 0; us < LONGEST_US; us++)
        if ((double)(seen += replies_by_us[us]) >= share * (double)total) return us;
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 6 && argc != 7)
        errx(2, "usage: load PORT CONNECTIONS PIPELINE ROUNDS|SECONDSs TEMPLATE [RATE]");
    static struct load load;
    load = (struct load){.rounds = rounds_create(argv[5], 1),
                         .pipeline = atol(argv[3]),
                         .rate = argv[6] ? atof(argv[6]) : 0,
                         .poller = epoll_create1(0)};
    for (int left = atoi(argv[2]); left > 0; left--) add_link(&load, atoi(argv[1]));
    bool is_timed = strchr(argv[4], 's');
    load.start_us = clock_steady_us();
    load.limit = is_timed ? INT64_MAX : atol(argv[4]);
    load.end_us = is_timed ? load.start_us + (int64_t)(atof(argv[4]) * 1e6) : INT64_MAX;
    run(&load);
    int64_t elapsed_us = clock_steady_us() - load.start_us;
    printf("{\"ns\": %.1f, \"p999_us\": %d, \"worst_us\": %d, \"commands\": %.0f}\n",
           1e3 * (double)elapsed_us / (double)(load.sent * rounds_commands(load.rounds)),
           percentile_us(.999), percentile_us(1),
           (double)(load.sent * rounds_commands(load.rounds)));
    return 0;
}
