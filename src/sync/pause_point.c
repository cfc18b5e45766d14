#include "sync/pause_point.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void pause_point_pass(const char *name, const char *subject) {
    const char *folder = getenv("CINNABAR_PAUSE_POINTS");
    if (!folder) return;
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s.%s", folder, name, subject);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(fd >= 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0) recv(fd, &(char){0}, 1, 0);
    close(fd);
}
