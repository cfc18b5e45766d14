/* gateway.h: requests to etcd's JSON gateway, at whichever of its URLs answers, signed in if there
 * is a user.
 * Threads: any. Each has a connection of its own, and every call blocks. */
#pragma once
#include <jansson.h>

#include "memory/buffer.h"

bool gateway_is_configured(void);

/* At start, if it is. Returns NULL, or why it cannot work. A group, unless that is NULL, has a
 * folder of its own under the prefix. */
#define GROUPS_FOLDER "groups/"
const char *gateway_prepare(const char *group);
const char *gateway_prefix(void); /* With a slash at its end. */

/* Consumes the request. Returns the response, or NULL with the cause in `error`. */
json_t *gateway_call(const char *path, json_t *request, struct buffer *error);

/* The same for a stream of responses, which lasts until it fails or `take` returns false. That is
 * also called with NULL, about once a second. */
typedef bool gateway_reader(const json_t *response, void *context);
void gateway_stream(const char *path, json_t *request, gateway_reader *take, void *context,
                    struct buffer *error);

void gateway_hang_up(void);     /* For a thread that will make no more calls. */
void gateway_hurry_reads(void); /* This thread's reads then give up on a silent member sooner. */

/* About this thread's latest call. */
bool gateway_may_have_heard(void); /* A try went unanswered, and yet etcd may act on it. */
const char *gateway_own_ip(void);  /* The address that it came from. */
