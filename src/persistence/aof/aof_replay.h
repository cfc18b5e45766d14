/* aof_replay.h: runs logged commands through the engine, as a client without a socket.
 * Threads: the loading thread, with nothing held. */
#pragma once
#include "memory/buffer.h"

/* Whether a log may hold this command: it exists here, and is about data. */
bool aof_can_replay(const struct slice *words, size_t count);

/* Runs the verified commands from `start` to the end of `file`, and reports progress as if
 * `loaded_before` bytes preceded it. Stops, with a message in `error`, at one that this server
 * cannot carry out. */
bool aof_replay(struct slice file, size_t start, bool is_sealed, size_t loaded_before,
                struct buffer *error);
