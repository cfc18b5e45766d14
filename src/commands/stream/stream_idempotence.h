/* stream_idempotence.h: XADD's IDMP and IDMPAUTO, with which a message that its producer sends
 * twice is added once. */
#pragma once
#include "engine/registry/command.h"
#include "types/stream/stream.h"

struct idempotence {
    enum { IDMP_NONE, IDMP_NAMED, IDMP_AUTO } mode;
    struct message_name name;
    char digest[16]; /* The iid, for IDMP_AUTO. */
};

bool args_take_idempotence(struct args *args, struct idempotence *option);
/* Gives the message its iid, if that is to come from its fields. */
void idempotence_see_fields(struct idempotence *option, const struct slice *words, size_t count);

/* These change the stream that is being edited, and leave the commit to the caller. */
void idempotence_remember(struct edit *edit, struct message_name name, struct stream_id entry);
void idempotence_count_duplicate(struct edit *edit);
void idempotence_sweep(struct edit *edit);

void idempotence_log(struct db *db,
                     const struct idempotence *option); /* Adds to the last effect. */
