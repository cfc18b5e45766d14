#include "server/listen/acceptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "memory/memory.h"
#include "net/socket.h"
#include "server/listen/accept_policy.h"
#include "server/metrics/metrics.h"
#include "server/process/descriptors.h"

enum { ACCEPTS_PER_TURN = 1000, EXHAUSTED_PAUSE_MS = 100 };

struct acceptor {
    struct watch watch;
    enum protocol protocol;
    struct task start, stop;
    struct timer resume;
};

static struct loop *accept_loop;
static int spare_fd = -1;

/* Accepting */

static void reserve_spare(void) { spare_fd = open("/dev/null", O_RDONLY | O_CLOEXEC); }

static void refuse(const struct acceptor *acceptor, int fd) {
    accept_policy_refuse_for_room(fd, acceptor->protocol != PROTOCOL_RESP);
}

/* With no descriptor to accept into, a client would hang and the loop would spin. So a spare one
 * makes room to refuse it, and if another thread takes that first, the acceptor rests. */
static void turn_away(struct acceptor *acceptor) {
    if (spare_fd >= 0) close(spare_fd);
    int fd = socket_accept(acceptor->watch.fd);
    if (fd >= 0) {
        refuse(acceptor, fd);
    } else if (errno != EAGAIN) {
        log_write(LOG_WARNING, "Cannot accept connections: %s", strerror(errno));
        loop_watch(accept_loop, &acceptor->watch, 0);
        loop_set_timer(accept_loop, &acceptor->resume, EXHAUSTED_PAUSE_MS);
    }
    reserve_spare();
}

static void accept_clients(struct watch *watch, unsigned events) {
    struct acceptor *acceptor = CONTAINER_OF(watch, struct acceptor, watch);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = socket_accept(watch->fd);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE) turn_away(acceptor);
            return;
        }
        if (!descriptors_can_spare(fd))
            refuse(acceptor, fd);
        else if (acceptor->protocol == PROTOCOL_HTTP)
            metrics_adopt(accept_loop, fd, !accept_policy_shuts_out(fd));
        else
            accept_policy_consider(fd, acceptor->protocol == PROTOCOL_TLS);
    }
}

/* Starting and stopping */

void acceptors_prepare(struct loop *main_loop) {
    accept_loop = main_loop;
    reserve_spare();
}

static void on_resume(struct timer *timer) {
    if (!loop_watch(accept_loop, &CONTAINER_OF(timer, struct acceptor, resume)->watch, WATCH_READ))
        loop_set_timer(accept_loop, timer, EXHAUSTED_PAUSE_MS);
}

static void on_start(struct task *task) {
    on_resume(&CONTAINER_OF(task, struct acceptor, start)->resume);
}

static void on_stop(struct task *task) {
    struct acceptor *acceptor = CONTAINER_OF(task, struct acceptor, stop);
    loop_cancel_timer(accept_loop, &acceptor->resume);
    loop_watch(accept_loop, &acceptor->watch, 0);
    close(acceptor->watch.fd);
    memory_free(acceptor);
}

struct acceptor *acceptor_start(int fd, enum protocol protocol) {
    struct acceptor *acceptor =
        NEW(struct acceptor, {fd, accept_clients}, protocol, {on_start}, {on_stop}, {on_resume});
    loop_post(accept_loop, &acceptor->start);
    return acceptor;
}

void acceptor_retire(struct acceptor *acceptor) {
    shutdown(acceptor->watch.fd, SHUT_RDWR); /* Frees its address at once, for a successor. */
    loop_post(accept_loop, &acceptor->stop);
}
