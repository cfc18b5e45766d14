/* dispatch.h: takes one request through its checks, its locks and its handler. */
#pragma once
#include "engine/client/client.h"

enum outcome {
    OUTCOME_DONE,    /* It ran, was queued or is blocked. */
    OUTCOME_FAILED,  /* It ran, and its reply is an error. */
    OUTCOME_REFUSED, /* It got an error without running. */
    OUTCOME_LATER,   /* Nothing changed. Try again soon, or once the client is unblocked. */
};

enum outcome dispatch(struct client *client, const struct request *request);

/* Sends and counts an error that belongs to no command. */
PRINTF_LIKE(2, 3) void dispatch_error(struct client *client, const char *format, ...);
