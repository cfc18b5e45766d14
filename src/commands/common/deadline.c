#include "commands/common/deadline.h"

#include "text/number.h"

bool time_to_deadline(enum time_form form, int64_t time, int64_t now_ms, int64_t *deadline_ms) {
    return !__builtin_mul_overflow(time, time_form_is_seconds(form) ? 1000 : 1, deadline_ms) &&
           !__builtin_add_overflow(*deadline_ms, time_form_is_relative(form) ? now_ms : 0,
                                   deadline_ms);
}

int64_t time_from_deadline(enum time_form form, int64_t deadline_ms, int64_t now_ms) {
    int64_t ms = time_form_is_relative(form) ? MAX(deadline_ms - now_ms, 0) : deadline_ms;
    return time_form_is_seconds(form) ? ms / 1000 + (ms % 1000 >= 500) : ms;
}

enum status fail_invalid_time(struct args *args) {
    return args_fail(args, "ERR invalid expire time in '%s' command", args->command);
}

bool args_take_ttl(struct args *args, const char *plain_word, struct ttl_option *option) {
    static const char *const words[] = {"EX", "PX", "EXAT", "PXAT"};
    for (enum time_form form = TIME_EX; form <= TIME_PXAT && !option->plain; form++) {
        if ((option->timed && option->form != form) || !args_take_with(args, words[form], 1))
            continue;
        *option = (struct ttl_option){.timed = true, .form = form, .time = args_next(args)};
        return true;
    }
    if (option->timed || !args_take(args, plain_word)) return false;
    return option->plain = true;
}

int64_t args_deadline(struct args *args, struct ttl_option option, int64_t now_ms) {
    int64_t time, deadline_ms = NO_DEADLINE;
    if (!option.timed) return NO_DEADLINE;
    if (!number_parse_int(option.time, &time))
        args_reject(args, ERR_NOT_INTEGER);
    else if (time <= 0 || !time_to_deadline(option.form, time, now_ms, &deadline_ms))
        fail_invalid_time(args);
    return deadline_ms;
}
