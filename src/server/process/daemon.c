#include "server/process/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "engine/registry/info.h"
#include "memory/memory.h"
#include "server/process/alias.h"
#include "server/process/process.h"
#include "server/process/system_log.h"
#include "settings/settings.h"

enum supervisor { BY_UPSTART, BY_SYSTEMD, BY_WHOEVER_ASKS, UNSUPERVISED };
static const char *const supervisors[] = {"upstart", "systemd", "auto", "no", NULL};

static _Atomic int64_t daemonize, expected_supervisor = UNSUPERVISED;
static enum supervisor supervisor = UNSUPERVISED; /* The one that was found. */
static const char *pid_path = "";
static int ready_fd = -1; /* The first process waits for a byte on this. */
static atomic_bool has_settled;

/* Each init system shows itself by a variable in the environment. */
static enum supervisor find_supervisor(void) {
    static const char *const signs[] = {
        [BY_UPSTART] = "UPSTART_JOB", [BY_SYSTEMD] = "NOTIFY_SOCKET"};
    for (enum supervisor one = BY_UPSTART; one <= BY_SYSTEMD; one++) {
        if (expected_supervisor != one && expected_supervisor != BY_WHOEVER_ASKS) continue;
        if (getenv(signs[one])) return one;
        if (expected_supervisor == one)
            log_write(LOG_WARNING, "supervised is %s, but %s is not set", supervisors[one],
                      signs[one]);
    }
    return UNSUPERVISED;
}

/* systemd's protocol: one datagram, to a path or, after an @, an abstract name. */
static void notify(const char *state) {
    const char *path = supervisor == BY_SYSTEMD ? getenv("NOTIFY_SOCKET") : NULL;
    struct sockaddr_un address = {AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path) return;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (*path == '@') address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) return;
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    if (sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address, size) < 0)
        log_write(LOG_WARNING, "Cannot notify systemd: %s", strerror(errno));
    close(fd);
}

static void go_into_background(void) {
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) process_fail("cannot daemonize: %s", strerror(errno));
    close(ends[child > 0]);
    if (child > 0) _exit(read(ends[0], &(char){0}, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    ready_fd = ends[1];
    setsid();
    memory_resume_after_fork();
}

static void leave_terminal(void) {
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nowhere < 0) process_fail("cannot open /dev/null: %s", strerror(errno));
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) dup2(nowhere, fd);
    close(nowhere);
    (void)!write(ready_fd, "", 1);
    close(ready_fd);
}

static void remove_pid_file(void) { unlink(pid_path); }

static void write_pid_file(void) {
    if (!*pid_path) return;
    FILE *file = fopen(pid_path, "we");
    if (file) fprintf(file, "%d\n", getpid());
    if (file && fclose(file) == 0)
        atexit(remove_pid_file);
    else
        log_write(LOG_WARNING, "Cannot write the pid file %s: %s", pid_path, strerror(errno));
}

void daemon_write_pid_file(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, write_pid_file);
}

static void settle(void) {
    daemon_write_pid_file();
    if (ready_fd >= 0) leave_terminal();
    has_settled = true;
}

void daemon_settle(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, settle);
}

void daemon_fail(const char *message) {
    if (has_settled) {
        log_write(LOG_WARNING, "%s", message);
        remove_pid_file();
    }
    process_fail("%s", message);
}

static void announce_stopping(void) { notify("STOPPING=1\n"); }

void daemon_start(void) {
    system_log_start();
    supervisor = find_supervisor();
    if (supervisor == BY_UPSTART) {
        log_write(LOG_NOTICE, "Stopping until upstart continues this process");
        raise(SIGSTOP); /* What its `expect stop` waits for. */
    }
    if (!daemonize || supervisor != UNSUPERVISED) return;
    if (!*pid_path) setting_parse(settings_find(S("pidfile")), slice_of(alias_pid_path()));
    go_into_background();
}

void daemon_announce_ready(void) {
    atexit(announce_stopping);
    notify("STATUS=Ready to accept connections\nREADY=1\n");
    daemon_settle();
}

static void write_info(struct info *info) {
    info_line(info, "process_supervised:%s", supervisors[supervisor]);
}

const struct info_part daemon_info[] = {{INFO_SERVER, write_info}, {0}};

// clang-format off
const struct setting daemon_settings[] = {
    {"daemonize", SETTING_BOOL, &daemonize, .flags = SETTING_FIXED,
     .summary = "Whether to go into the background, unless an init system supervises."},
    {"pidfile", SETTING_TEXT, .text = &pid_path, .flags = SETTING_FIXED,
     .summary = "A file that holds the process id while the server runs. With `daemonize`, "
                "empty means /var/run/redis.pid."},
    {"supervised", SETTING_CHOICE, &expected_supervisor, .choices = supervisors,
     .flags = SETTING_FIXED, .summary = "Which init system to tell that the server has started."},
    {0},
};
// clang-format on
