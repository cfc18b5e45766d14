/* unix_socket.h: the Unix socket that clients connect to, and who may use it. */
#pragma once

/* Returns the listening socket, or refuses to start. The file is removed at exit. */
int unix_socket_open(int backlog);
const char *unix_socket_path(void); /* Empty if there is to be none. */
