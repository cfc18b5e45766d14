#include "cli/cluster/task.h"

#include "cli/cluster/node.h"
#include "cli/terminal/console.h"
#include "cli/terminal/interrupt.h"
#include "text/number.h"

enum { POLL_US = 50000 };

enum state { RUNNING, COMPLETED, STOPPED, UNKNOWN };

struct task {
    struct node *source, *target;
    struct slice id;
    struct buffer last_error;
};

static enum state read_state(struct task *task) {
    struct answer *tasks = node_ask(
        task->target, PHRASE(S("CLUSTER"), S("MIGRATION"), S("STATUS"), S("ID"), task->id));
    if (!tasks) return UNKNOWN;
    const struct answer *fields = answer_at(tasks, 0);
    struct phrase name = PHRASE(answer_field(fields, "state")->text);
    enum state state = !fields->parts.count                     ? UNKNOWN
                       : phrase_starts(name, "completed")       ? COMPLETED
                       : phrase_starts(name, "failed|canceled") ? STOPPED
                                                                : RUNNING;
    if (state == STOPPED && !task->last_error.size)
        buffer_append(&task->last_error, answer_field(fields, "last_error")->text);
    answer_free(tasks);
    return state;
}

static void ask_progress(struct task *task) {
    node_send(task->source, PHRASE(S("CLUSTER"), S("INFO")));
}

static int64_t figure_in(const struct answer *info, const char *name) {
    int64_t figure;
    return info && number_parse_int(answer_info_field(info, name), &figure) ? figure : 0;
}

/* The source has the figures only while it exports, so the last ones stand until the task ends. */
static void take_progress(struct task *task, struct gauge *gauge) {
    struct answer *info = node_receive(task->source);
    int64_t all_keys = figure_in(info, "cluster_slot_migration_keys_total");
    if (all_keys) {
        gauge->all_keys = all_keys;
        gauge->sent_keys = figure_in(info, "cluster_slot_migration_keys_sent");
    }
    answer_free(info);
}

/* It never waits for the source while the task runs: one that hangs must not hold up Ctrl-C. */
static enum state watch(struct task *task, struct gauge *gauge) {
    enum state state;
    ask_progress(task);
    while ((state = read_state(task)) == RUNNING && !interrupt_was_deferred()) {
        if (node_has_answer(task->source)) take_progress(task, gauge), ask_progress(task);
        gauge_show(gauge);
        interrupt_sleep(POLL_US);
    }
    return state;
}

/* The task may complete first, and one that is handing over its slots may refuse to stop. */
static enum state cancel(struct task *task) {
    if (!node_tell(task->target,
                   PHRASE(S("CLUSTER"), S("MIGRATION"), S("CANCEL"), S("ID"), task->id)))
        return UNKNOWN;
    enum state state;
    while ((state = read_state(task)) == RUNNING) interrupt_sleep(POLL_US);
    return state;
}

static bool see_through(struct task *task, struct gauge *gauge) {
    enum state state = watch(task, gauge);
    /* A failed task is cancelled too, since Redis would go on retrying it unwatched. */
    if (state == RUNNING || state == STOPPED) state = cancel(task);
    if (state == UNKNOWN)
        return console_complain("The outcome of task %.*s on %s is not known. --cluster check "
                                "shows where the slots are.",
                                SLICE_ARGS(task->id), node_name(task->target));
    if (state == STOPPED && interrupt_was_deferred())
        return console_complain("Cancelled. Those slots stay on %s.", node_name(task->source));
    if (state == STOPPED)
        return console_complain("The move failed, so those slots stay on %s: %s",
                                node_name(task->source), buffer_text(&task->last_error));
    if (interrupt_was_deferred())
        return console_complain("Stopped. Those slots had moved already.");
    take_progress(task, gauge);
    gauge_finish_task(gauge);
    return true;
}

bool task_run(const struct transfer *transfer, struct gauge *gauge) {
    struct task task = {transfer->source, transfer->target};
    gauge_start_task(gauge, ranges_count_slots(&transfer->slots));
    interrupt_defer();
    struct answer *id = node_ask_with_ranges(
        task.target, PHRASE(S("CLUSTER"), S("MIGRATION"), S("IMPORT")), &transfer->slots);
    if (id) task.id = id->text;
    bool is_moved = id && see_through(&task, gauge);
    interrupt_resume();
    answer_free(id);
    buffer_free(&task.last_error);
    return is_moved;
}
