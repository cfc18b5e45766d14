/* Each worker's interpreter has a library as it was when loaded, and so does the main one until a
 * call changes a variable. An optimistic call that changes one is undone, and starts again in the
 * main interpreter. From then on, every call that could see the change runs there. */
#include "scripting/function_calls.h"

#include "store/optimistic.h"

static bool is_as_loaded(struct interpreter *interpreter, const struct function *function) {
    return function->upvalues == NO_UPVALUES ||
           (interpreter_push(interpreter, &function->upvalues) &&
            upvalues_are_unchanged(interpreter->vm.lua));
}

static bool are_all_as_loaded(struct interpreter *interpreter, const struct library *library) {
    struct table_walk walk = {0};
    for (const struct function *function; (function = map_next(&library->functions, &walk));)
        if (!is_as_loaded(interpreter, function)) return false;
    return true;
}

/* While one worker runs alone, the check is put off until another might need its result. */
static void check_main(struct interpreter *interpreter, const struct function *function) {
    struct library *library = function->library;
    enum variables before = library->variables, after = VARIABLES_UNCHECKED;
    if (before == VARIABLES_CHANGED) return;
    if (!workers_run_alone()) {
        bool is_same = before == VARIABLES_UNCHECKED ? are_all_as_loaded(interpreter, library)
                                                     : is_as_loaded(interpreter, function);
        after = is_same ? VARIABLES_UNCHANGED : VARIABLES_CHANGED;
    }
    if (after != before) library->variables = after;
}

/* A call in the main interpreter marks its library before it unlocks. So if this call has seen any
 * write of one that changed a variable, it sees the mark too. */
static void check_own(struct interpreter *interpreter, const struct function *function) {
    struct library *library = function->library;
    if (!is_as_loaded(interpreter, function)) library->variables = VARIABLES_CHANGED;
    if (library->variables != VARIABLES_UNCHANGED) db_doom(interpreter->db);
}

static bool push_callback(struct interpreter *interpreter, const struct function *function) {
    return interpreter_push(interpreter, function) ||
           (functions_load_again(interpreter, function->library) &&
            interpreter_push(interpreter, function));
}

enum status function_call(struct function *function, struct run *run, bool read_only,
                          struct reply *reply) {
    struct db *db = client_db(run->client);
    bool has_variables = function->upvalues != NO_UPVALUES;
    bool needs_main = has_variables && function->library->variables != VARIABLES_UNCHANGED;
    if ((needs_main || runner_expects_to_lose(db, &function->losses)) && !db_settle(db))
        return STATUS_DOOMED;
    struct interpreter *interpreter = interpreters_enter(functions_interpreters(), db);
    bool is_main = interpreter_is_main(interpreter);
    if (!is_main && has_variables) db_forbid_settling(db);

    run->name = function->name;
    run->flags = function->flags;
    run->interpreter = interpreter;
    enum status status = STATUS_DOOMED;
    if (push_callback(interpreter, function)) {
        status = runner_call(run, read_only, reply);
        if (has_variables) (is_main ? check_main : check_own)(interpreter, function);
    } else {
        db_doom(db);
    }
    runner_finish(run, &function->losses);
    return status;
}
