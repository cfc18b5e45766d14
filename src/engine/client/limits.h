/* limits.h: the settings that bound what one client can ask of the server. */
#pragma once
#include "formats/resp/reply.h"

struct client;

/* The longest argument: proto-max-bulk-len, or more for a master or the log. It takes NULL. */
int64_t limits_bulk_size(const struct client *client);

void limits_cap_bulk_size(int64_t size); /* For the log and a master too. */

int64_t limits_replica_output_size(void); /* The hard limit, or INT64_MAX for none. */

int64_t limits_max_clients(void);
bool limits_fit_clients(int64_t room); /* At start, to the limit on open files. True if lowered. */
bool limits_has_idle_timeout(void);

/* Each kills a client that holds too much. The first two are for its worker. */
void limits_check_input(struct client *client);
void limits_check_output(struct client *client);
void limits_check_mail(struct client *client, size_t mail_size);

/* A client's reply.try_grow, which takes no lock. After a refusal, limits_check_output kills. */
bool limits_try_grow_reply(struct reply *reply, size_t extra);

void limits_check_idleness(struct client *client); /* For its worker. */

/* Gives a turn to the clients that time alone may have put over a limit. Call it often. */
void limits_patrol(void);
