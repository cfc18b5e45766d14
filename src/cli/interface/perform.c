#include "cli/interface/perform.h"

#include <unistd.h>

#include "cli/interface/redirect.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"

/* These reply with verbatim text, which RESP2 cannot mark as such. */
static const char gives_prose[] = "info|lolwut|client list|client info|memory doctor|"
                                  "memory malloc-stats|latency doctor|latency graph|"
                                  "cluster info|cluster nodes";
static const char subscribes[] = "subscribe|psubscribe|ssubscribe";
static const char unsubscribes[] = "unsubscribe|punsubscribe|sunsubscribe";

static bool is_confirmation(const struct answer *push) {
    struct phrase kind = PHRASE(answer_at(push, 0)->text);
    return phrase_starts(kind, subscribes) || phrase_starts(kind, unsubscribes);
}

/* Pushes, such as invalidations, would confuse a program that expects one answer for a command. */
static struct answer *await_answer(struct session *session, const struct style *style) {
    for (;;) {
        struct answer *answer = session_receive(session);
        if (!answer || answer->kind != ANSWER_PUSH || is_confirmation(answer)) return answer;
        if (style->layout == LAYOUT_HUMAN) render(answer, style);
        answer_free(answer);
    }
}

static struct answer *await_final_answer(struct session *session, struct phrase command,
                                         const struct options *options) {
    for (int redirects = 0;; redirects++) {
        struct answer *answer = await_answer(session, &options->style);
        if (!answer || !redirect_follow(session, answer, redirects, options)) return answer;
        answer_free(answer);
        session_queue(session, command);
    }
}

static bool show_stream(struct session *session, bool is_monitor, const struct style *style) {
    if (isatty(STDOUT_FILENO)) console_note("Listening. Press Ctrl-C to stop.");
    for (;;) {
        if (!channel_has_input(session_channel(session))) console_flush();
        struct answer *answer = interrupt_is_pending() ? NULL : session_receive(session);
        if (!answer) break;
        (is_monitor ? render_monitored : render)(answer, style);
        answer_free(answer);
    }
    channel_interrupt(session_channel(session));
    return interrupt_is_pending();
}

/* A server that obeys SHUTDOWN says nothing. */
static bool has_shut_down(struct session *session) {
    struct channel *channel = session_channel(session);
    session_flush(session);
    return !channel_await_input(channel) && channel_was_closed(channel);
}

enum outcome { FAILED, DONE, QUEUED };

static enum outcome show_answer(struct session *session, struct phrase command,
                                const struct options *options) {
    struct answer *answer = await_final_answer(session, command, options);
    if (!answer) return FAILED;
    session_follow(session, command, answer);
    if (answer->kind == ANSWER_STRING && phrase_starts(command, gives_prose))
        answer->kind = ANSWER_PROSE;
    enum outcome outcome = answer->kind == ANSWER_ERROR         ? FAILED
                           : answer_is_status(answer, "QUEUED") ? QUEUED
                                                                : DONE;
    if (outcome == FAILED && options->stops_at_error)
        console_complain("%.*s", SLICE_ARGS(answer->text));
    else
        render(answer, &options->style);
    answer_free(answer);
    return outcome;
}

static bool perform_once(struct session *session, struct phrase command,
                         const struct options *options) {
    session_queue(session, command);
    if (phrase_starts(command, "shutdown") && has_shut_down(session)) return true;
    enum outcome outcome = show_answer(session, command, options);
    if (phrase_starts(command, unsubscribes)) /* Each channel is confirmed. */
        for (size_t i = 2; i < command.count && outcome == DONE; i++)
            outcome = show_answer(session, command, options);
    bool is_monitor = phrase_starts(command, "monitor");
    if (outcome == DONE && (is_monitor || phrase_starts(command, subscribes)))
        return show_stream(session, is_monitor, &options->style);
    return outcome != FAILED;
}

bool perform(struct session *session, struct phrase command, const struct options *options) {
    if (phrase_starts(command, "sync|psync"))
        return console_complain("That command is for replicas. --rdb downloads a snapshot.");
    if (phrase_starts(command, "client reply off|client reply skip"))
        return console_complain("This client waits for each reply. --pipe does not.");
    bool is_good = true;
    for (int64_t done = 0; options_want_more(options, done, 1); done++) {
        if (done && !interrupt_sleep(options->interval_us)) break;
        is_good &= perform_once(session, command, options);
        console_flush();
        if (channel_failure(session_channel(session)) || (!is_good && options->stops_at_error))
            break;
    }
    return is_good;
}
