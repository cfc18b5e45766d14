#include "server/process/crash.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/version.h"
#include "engine/exec/call.h"
#include "os/thread.h"
#include "settings/settings.h"

enum { FRAME_LIMIT = 64, REPORT_SECONDS = 5 };

static _Atomic int64_t is_reported = true;
static _Atomic int fatal_signal;

static void die(int unused) {
    signal(fatal_signal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, fatal_signal);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(fatal_signal);
}

/* Each frame is a file and an offset in it, which is what addr2line takes. */
static void log_backtrace(void) {
    void *frames[FRAME_LIMIT];
    for (int i = 0, count = backtrace(frames, FRAME_LIMIT); i < count; i++) {
        Dl_info place;
        if (dladdr(frames[i], &place))
            log_write(LOG_WARNING, "  #%d %s 0x%tx %s", i, place.dli_fname,
                      (char *)frames[i] - (char *)place.dli_fbase,
                      place.dli_sname ? place.dli_sname : "");
    }
}

static void on_fatal_signal(int number) {
    if (!atomic_compare_exchange_strong(&fatal_signal, &(int){0}, number))
        for (;;) pause(); /* The first to fail is reporting. */
    if (!is_reported) die(number);

    /* The report may need a lock that the crash left held. */
    signal(SIGALRM, die);
    alarm(REPORT_SECONDS);
    const struct known_command *command = call_running_command();
    log_write(LOG_WARNING, "Cinnabar %s crashed by signal %d (SIG%s), running %s", CINNABAR_VERSION,
              number, sigabbrev_np(number), command ? command->full_name : "no command");
    log_backtrace();
    die(number);
}

void crash_install_handlers(void) {
    if (IS_SANITIZED) return;
    static char stack[SIGNAL_STACK_SIZE];
    thread_set_signal_stack(stack);
    backtrace((void *[1]){0}, 1); /* Its first call loads a library, which a handler must not. */
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &action, NULL);
}

// clang-format off
const struct setting crash_settings[] = {
    {"crash-log-enabled", SETTING_BOOL, &is_reported,
     .summary = "Whether a crash logs the running command's name and a backtrace."},
    {0},
};
// clang-format on
