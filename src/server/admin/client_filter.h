/* client_filter.h: the options with which CLIENT LIST and CLIENT KILL choose connections. */
#pragma once
#include "engine/client/client.h"

#define CLIENT_FILTER_SYNTAX                                                                       \
    "[ID client-id [client-id ...]] [TYPE <NORMAL | MASTER | PRIMARY | REPLICA | PUBSUB>] "        \
    "[USER username] [ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds] "         \
    "[NAME name] [IDLE seconds] [FLAGS flags] [LIB-NAME name] [LIB-VER version] [DB index] "       \
    "[CAPA capabilities] [IP ip] [NOT-ID client-id [client-id ...]] [NOT-TYPE type] "              \
    "[NOT-USER username] [NOT-ADDR ip:port] [NOT-LADDR ip:port] [NOT-NAME name] "                  \
    "[NOT-FLAGS flags] [NOT-LIB-NAME name] [NOT-LIB-VER version] [NOT-DB index] "                  \
    "[NOT-CAPA capabilities] [NOT-IP ip]"

enum filter_purpose { FILTER_TO_LIST, FILTER_TO_KILL };

struct client_filter;

/* Reads the rest of the words, and points into them. Check args_error before using the filter.
 * Unless SKIPME says otherwise, one that is for killing spares the caller. */
struct client_filter *client_filter_read(struct args *args, const struct client *caller,
                                         enum filter_purpose purpose);
void client_filter_free(struct client_filter *filter);

/* With the client list's lock. */
bool client_filter_matches(const struct client_filter *filter, const struct client *client);
