/* wire.h: a replica's connection to its master until the stream begins, as calls that wait.
 * Contract: a call fails after repl-timeout of silence, or soon after `*unwanted` is set. After one
 *           failure all fail, and `error` has the first cause.
 * Threads:  one, which owns the loop. Waking the loop makes it look at `*unwanted`. */
#pragma once
#include <stdatomic.h>

#include "memory/buffer.h"
#include "net/connection.h"

struct wire {
    struct loop *loop;
    const atomic_bool *unwanted;
    struct buffer error;

    struct connection connection;
    bool is_open, is_ready;
    struct buffer input; /* Received, and not yet taken. */
    _Atomic int64_t *heard_ms;
};

bool wire_connect(struct wire *wire, const char *host, int port);
void wire_close(struct wire *wire);
PRINTF_LIKE(2, 3) bool wire_fail(struct wire *wire, const char *format, ...); /* Returns false. */

bool wire_receive(struct wire *wire); /* Adds at least a byte to the input. */

/* Takes the next line that is not empty, without its ending. */
bool wire_read_line(struct wire *wire, struct buffer *line);

/* Sends a command, and reads its one-line reply. */
bool wire_ask(struct wire *wire, struct buffer *line, const struct slice *words, size_t count);
#define WIRE_ASK(wire, line, ...)                                                                  \
    wire_ask(wire, line, (const struct slice[]){__VA_ARGS__},                                      \
             COUNT_OF(((const struct slice[]){__VA_ARGS__})))

/* Runs slow work on a thread of its own, and meanwhile tells the master that we are alive.
 * If no thread can be started, the wire fails and the work is not done. */
void wire_keep_alive_during(struct wire *wire, void (*work)(void *context), void *context);
