/* acl_certificate.h: signs a client in as the user that its TLS certificate names.
 * Threads: the client's worker. */
#pragma once
#include "engine/client/client.h"

/* Call it after each read from a TLS connection, before running what was read. It acts once, when
 * the handshake has ended. If no enabled user is named, the client stays who it was. */
void acl_sign_in_by_certificate(struct client *client);
