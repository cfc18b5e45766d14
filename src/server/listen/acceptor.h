/* acceptor.h: one listening socket, whose connections become clients or scrapes.
 * Threads: any may start or retire one. The main loop watches it, and frees it. */
#pragma once
#include "net/loop.h"

enum protocol { PROTOCOL_RESP, PROTOCOL_TLS, PROTOCOL_HTTP };

struct acceptor;

void acceptors_prepare(struct loop *main_loop);
struct acceptor *acceptor_start(int fd, enum protocol protocol); /* Takes over the socket. */
void acceptor_retire(struct acceptor *acceptor);
