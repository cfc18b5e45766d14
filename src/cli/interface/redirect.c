#include "cli/interface/redirect.h"

#include <inttypes.h>

#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/text.h"
#include "text/number.h"

enum { MOST_REDIRECTS = 16, HASTY_REDIRECTS = 2, PAUSE_US = 50000 };

struct redirect {
    bool is_ask;
    struct slice host;
    int64_t slot, port;
};

/* "MOVED 3300 10.0.0.7:6379". The host is "?" if the node does not know what to call it. */
static bool parse(struct slice error, struct redirect *redirect) {
    struct slice kind = slice_split(&error, ' ');
    redirect->is_ask = slice_equal(kind, S("ASK"));
    return (redirect->is_ask || slice_equal(kind, S("MOVED"))) &&
           number_parse_int(slice_split(&error, ' '), &redirect->slot) &&
           endpoint_split_address(error, &redirect->host, &redirect->port) &&
           !slice_is(redirect->host, "?");
}

/* As in redis-cli, a command on the command line prints nothing but its answer. */
static void announce(const struct redirect *redirect, const char *host,
                     const struct options *options) {
    if (options_have_command(options)) return;
    struct buffer line = {0};
    buffer_printf(&line, "-> Redirected to slot [%" PRId64 "] located at ", redirect->slot);
    text_line(&line, redirect->host.size ? redirect->host : slice_of(host));
    buffer_printf(&line, ":%" PRId64, redirect->port);
    if (options->style.layout >= LAYOUT_JSON)
        console_note("%s", buffer_text(&line));
    else
        console_print("%s\n", buffer_text(&line));
    buffer_free(&line);
}

bool redirect_follow(struct session *session, const struct answer *answer, int earlier,
                     const struct options *options) {
    struct redirect redirect;
    if (!options->follows_redirects || answer->kind != ANSWER_ERROR ||
        !parse(answer->text, &redirect))
        return false;
    if (session_is_in_transaction(session) || session_is_watching(session))
        return console_complain("Not redirected: MULTI and WATCH hold only on this node.");
    if (earlier == MOST_REDIRECTS)
        return console_complain("Gave up after %d redirects: the nodes disagree.", earlier);
    /* While a slot changes hands, two nodes may point at each other for a moment. */
    if (earlier >= HASTY_REDIRECTS && !interrupt_sleep(PAUSE_US)) return false;
    announce(&redirect, session_endpoint(session)->host, options);
    return session_move(session, redirect.host, redirect.port) &&
           (!redirect.is_ask || session_tell(session, PHRASE(S("ASKING"))));
}
