/* master_socket.h: a replica's connection to its master until the stream begins, as blocking calls.
 * Contract: a call fails after repl-timeout of silence, or soon after `*cancelled` is set. After
 *           one failure all fail, and `error` has the first cause.
 * Threads:  one, which owns the loop. Waking the loop makes it look at `*cancelled`. */
#pragma once
#include <stdatomic.h>

#include "memory/buffer.h"
#include "net/connection.h"

struct master_socket {
    struct loop *loop;
    const atomic_bool *cancelled;
    struct buffer error;

    struct connection connection;
    bool is_open, is_ready;
    struct buffer input; /* Received, and not yet taken. */
    _Atomic int64_t *heard_ms;
};

bool master_socket_connect(struct master_socket *master, const char *host, int port);
void master_socket_close(struct master_socket *master);

/* Notes the cause, unless there is one already, and returns false. */
PRINTF_LIKE(2, 3) bool master_socket_fail(struct master_socket *master, const char *format, ...);

bool master_socket_receive(struct master_socket *master); /* Adds at least a byte to the input. */

/* Takes the next line that is not empty, without its ending. */
bool master_socket_read_line(struct master_socket *master, struct buffer *line);

/* Sends a command, and reads its one-line reply. */
bool master_socket_ask(struct master_socket *master, struct buffer *line, const struct slice *words,
                       size_t count);
#define ASK_MASTER(master, line, ...)                                                              \
    master_socket_ask(master, line, (const struct slice[]){__VA_ARGS__},                           \
                      COUNT_OF(((const struct slice[]){__VA_ARGS__})))

/* Runs slow work on a thread of its own. Meanwhile this thread does `first`, unless that is NULL,
 * and then tells the master that we are alive. If no thread can be started, the socket fails and
 * nothing is done. */
void master_socket_keep_alive_during(struct master_socket *master, void (*work)(void *context),
                                     void (*first)(void *context), void *context);
