#include "cli/terminal/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int fd = -1;
static volatile sig_atomic_t was_deferred;
static struct sigaction usual_action;

void interrupt_catch(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd >= 0) sigprocmask(SIG_BLOCK, &signals, NULL);
}

void interrupt_forget(void) {
    struct signalfd_siginfo signal;
    while (read(fd, &signal, sizeof signal) > 0) continue;
}

bool interrupt_is_pending(void) { return !interrupt_sleep(0); }

int interrupt_fd(void) { return fd; }

bool interrupt_sleep(int64_t duration_us) {
    struct timespec duration = {duration_us / 1000000, duration_us % 1000000 * 1000};
    return ppoll(&(struct pollfd){fd, POLLIN}, 1, &duration, NULL) <= 0;
}

static void take_note(int signal) { was_deferred = signal; }

void interrupt_defer(void) {
    struct sigaction action = {.sa_handler = take_note, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, &usual_action);
}

bool interrupt_was_deferred(void) { return was_deferred; }

void interrupt_resume(void) { sigaction(SIGINT, &usual_action, NULL); }
