/* limits.h: the settings that bound what one client can ask of the server. */
#pragma once
#include "formats/resp/reply.h"
#include "settings/settings.h"

struct client;

struct limits {
    _Atomic int64_t max_clients;
    _Atomic int64_t max_bulk_size; /* Of one argument, and of a string that commands build up. */
    int64_t max_replayed_size; /* The same for the log and a master, whose limit may be higher. */
    _Atomic int64_t max_input_size;
    _Atomic int64_t idle_seconds;
    int64_t client_room; /* How many the limit on open files allows. Set it at start. */
};

extern struct limits limits;

int64_t limits_bulk_size(const struct client *client); /* Whichever applies. It takes NULL. */

/* Each kills a client that holds too much. The first two are for its worker. */
void limits_check_input(struct client *client);
void limits_check_output(struct client *client);
void limits_check_mail(struct client *client, size_t mail_size);

/* A client's reply.try_grow. It takes no lock: the verdict comes when the command has ended. */
bool limits_try_grow_reply(struct reply *reply, size_t extra);

void limits_check_idleness(struct client *client); /* For its worker. */

/* Gives a turn to the clients that time alone may have put over a limit. Call it often. */
void limits_patrol(void);
