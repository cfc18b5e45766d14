#include "engine/admission/gathering.h"

#include "engine/admission/routes.h"

static void (*sender)(struct args *args);

void gathering_set_sender(void (*send)(struct args *args)) { sender = send; }

bool gathering_is_needed(void) { return sender && routes_have_foreign(); }

enum status gathering_send(struct args *args, struct reply *reply) {
    if (!args->blocker)
        return reply_error(
            reply, "ERR '%s' asks every master, so it cannot run in a transaction or script",
            args->command);
    sender(args);
    return STATUS_OK;
}
