#include "server/listen/accept_policy.h"

#include <unistd.h>

#include "engine/acl/acl_directory.h"
#include "engine/client/client_list.h"
#include "engine/client/limits.h"
#include "engine/exec/connect.h"
#include "engine/stats/statistics.h"
#include "server/listen/probation.h"
#include "settings/settings.h"

static _Atomic int64_t keep_alive_seconds = 300, protected_mode = true;

bool accept_policy_shuts_out(int fd) {
    return protected_mode && !directory_default_has_password() && !socket_peer_address(fd).is_local;
}

static const char too_many[] = TOO_MANY_CLIENTS;
static const char no_room[] = "-ERR max number of clients reached: out of file descriptors\r\n";

static bool is_full(void) {
    return (int64_t)client_list_count() >= limits_max_clients() + (int64_t)probation_count();
}

static const char *reason_to_refuse(int fd) {
    if (is_full()) return too_many;
    if (accept_policy_shuts_out(fd))
        return "-DENIED Cinnabar is running in protected mode: it has no password, so it serves "
               "loopback connections only. Set a password, or, on a network that you trust, set "
               "protected-mode to no.\r\n";
    return NULL;
}

static void refuse(int fd, bool is_secure, const char *error) {
    statistics_add(ENGINE_REJECTED_CONNECTIONS, 1);
    if (!is_secure) (void)!write(fd, error, strlen(error)); /* It is closed regardless. */
    close(fd);
}

void accept_policy_refuse_for_room(int fd, bool is_secure) {
    refuse(fd, is_secure, is_full() ? too_many : no_room);
}

void accept_policy_consider(int fd, bool is_secure) {
    const char *refusal = reason_to_refuse(fd);
    if (refusal == too_many && probation_has_room() && !accept_policy_shuts_out(fd)) {
        probation_adopt(connection_accepted(fd, is_secure));
        return;
    }
    if (refusal) {
        refuse(fd, is_secure, refusal);
        return;
    }
    statistics_add(ENGINE_CONNECTIONS, 1);
    if (keep_alive_seconds) socket_keep_alive(fd, (int)keep_alive_seconds);
    client_adopt(connection_accepted(fd, is_secure));
}

// clang-format off
const struct setting accept_policy_settings[] = {
    {"protected-mode", SETTING_BOOL, &protected_mode,
     .summary = "Whether to serve only loopback clients while there is no password."},
    {"tcp-keepalive", SETTING_INT, &keep_alive_seconds, 0, INT32_MAX,
     .summary = "Seconds of silence before probing a client's connection. 0 never probes."},
    {0},
};
// clang-format on
