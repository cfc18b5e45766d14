/* --pipe: commands from standard input, sent without waiting for their answers.
 * Only whole commands are sent, so that input which is damaged or cut short is reported as that. An
 * ECHO follows them, because not every command has exactly one answer. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/jobs/jobs.h"
#include "cli/terminal/console.h"
#include "cli/terminal/text.h"
#include "formats/resp/resp.h"

enum { READ_SIZE = 64 * 1024, END_MARK_LIMIT = 64 };

struct transfer {
    struct session *session;
    struct buffer input;
    struct resp_parser parser;
    slice_vector words;
    struct words unquoted;
    char end_mark[END_MARK_LIMIT];
    size_t commands, replies, errors;
    bool has_seen_end;
};

static bool take_answer(struct transfer *transfer) {
    struct answer *answer = session_receive(transfer->session);
    if (!answer) return false;
    transfer->has_seen_end = slice_is(answer->text, transfer->end_mark);
    transfer->replies += !transfer->has_seen_end;
    transfer->errors += answer->kind == ANSWER_ERROR;
    if (answer->kind == ANSWER_ERROR) console_complain("%.*s", SLICE_ARGS(answer->text));
    answer_free(answer);
    console_progress("Sent %zu commands, and had %zu replies", transfer->commands,
                     transfer->replies);
    return true;
}

static bool send_whole_commands(struct transfer *transfer) {
    struct slice all = buffer_slice(&transfer->input), rest = all;
    if (!transfer->commands) rest = all = text_without_bom(all);
    enum resp_result result = RESP_COMPLETE;
    while (rest.size && result == RESP_COMPLETE) {
        transfer->words.count = 0;
        result = resp_parse(&transfer->parser, &rest, &transfer->words, &transfer->unquoted);
        transfer->commands += result == RESP_COMPLETE && transfer->words.count;
    }
    channel_send(session_channel(transfer->session), slice_head(all, all.size - rest.size));
    buffer_drop_front(&transfer->input, transfer->input.size - rest.size);
    return result != RESP_MALFORMED ||
           console_complain("Command %zu of the input is malformed: %s", transfer->commands + 1,
                            transfer->parser.error);
}

/* An inline command may lack its newline. */
static bool send_remainder(struct transfer *transfer) {
    struct buffer *input = &transfer->input;
    if (!input->size) return true;
    if (*input->data == '*')
        return console_complain("The input ends within command %zu", transfer->commands + 1);
    buffer_append_byte(input, '\n');
    return send_whole_commands(transfer);
}

static bool send_input(struct transfer *transfer) {
    struct channel *channel = session_channel(transfer->session);
    while (!channel_failure(channel)) {
        ssize_t got = read(STDIN_FILENO, buffer_reserve(&transfer->input, READ_SIZE), READ_SIZE);
        if (got < 0) return console_complain("Cannot read standard input: %s", strerror(errno));
        if (got == 0) return send_remainder(transfer);
        transfer->input.size += (size_t)got;
        if (!send_whole_commands(transfer)) return false;
        while (!channel_failure(channel) && channel_has_input(channel)) take_answer(transfer);
    }
    return false;
}

bool job_pipe(struct session *session, const struct options *options) {
    struct transfer transfer = {session, .parser.max_bulk_size = INT64_MAX / 2};
    snprintf(transfer.end_mark, END_MARK_LIMIT, "end of pipe %d %" PRId64, getpid(),
             clock_unix_us());
    channel_set_timeout(session_channel(session), options->pipe_timeout_us);

    bool is_all_sent = send_input(&transfer);
    if (is_all_sent) console_print("All data transferred. Waiting for the last reply...\n");
    session_queue(session, PHRASE(S("ECHO"), slice_of(transfer.end_mark)));
    while (!transfer.has_seen_end && take_answer(&transfer)) continue;
    if (transfer.has_seen_end) console_print("Last reply received from server.\n");
    console_print("errors: %zu, replies: %zu\n", transfer.errors, transfer.replies);

    buffer_free(&transfer.input);
    VECTOR_FREE(&transfer.words);
    words_free(&transfer.unquoted);
    return is_all_sent && transfer.has_seen_end && !transfer.errors;
}
