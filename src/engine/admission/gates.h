/* gates.h: states of the server in which some commands are refused.
 * Threads: any. Commands look before locking and again after, so a gate that is closed with every
 *          shard held lets no later write through. */
#pragma once
#include <stdbool.h>

struct client;

/* When several refuse a command, the first one gives the error. */
enum gate {
    GATE_REDIRECT,  /* For a client that follows redirects, refuses CMD_WRITE, and reads until
                       READONLY. */
    GATE_MEMORY,    /* Refuses CMD_DENY_OOM. */
    GATE_SNAPSHOT,  /* Refuses CMD_WRITE. */
    GATE_DISK,      /* Refuses CMD_WRITE. */
    GATE_REPLICAS,  /* Refuses CMD_WRITE. */
    GATE_READ_ONLY, /* Refuses CMD_WRITE. */
    GATE_STALE,     /* Refuses all but CMD_STALE. */
    GATE_LOADING,   /* Refuses all but CMD_LOADING. */
    GATE_BUSY,      /* Refuses all but CMD_ALLOW_BUSY. */
    GATE_COUNT
};

void gate_close(enum gate gate, const char *error); /* The text must never be freed. */
void gate_open(enum gate gate);
bool gate_is_closed(enum gate gate);
bool gates_are_open(void);            /* All of them. */
const char *gates_disk_trouble(void); /* The error of GATE_SNAPSHOT or GATE_DISK, or NULL. */

/* The error for running some commands now, or NULL. `any_flags` are those that any of them has,
 * and `all_flags` those that they all have. A replaying client is never refused, and a script
 * that has its locks is not refused because it, or another, is busy. */
const char *gates_refusal(const struct client *client, unsigned any_flags, unsigned all_flags);
