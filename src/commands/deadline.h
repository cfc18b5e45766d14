/* deadline.h: the four ways in which a command can give a time. */
#pragma once
#include "engine/command.h"

enum time_form { TIME_EX, TIME_PX, TIME_EXAT, TIME_PXAT };

static inline bool time_form_is_relative(enum time_form form) { return form <= TIME_PX; }
static inline bool time_form_is_seconds(enum time_form form) {
    return form == TIME_EX || form == TIME_EXAT;
}

/* Converts to Unix milliseconds. Fails on overflow. */
bool time_to_deadline(enum time_form form, int64_t time, int64_t now_ms, int64_t *deadline_ms);

/* A deadline that is still to come, as TTL, PTTL, EXPIRETIME or PEXPIRETIME gives it. */
int64_t time_from_deadline(enum time_form form, int64_t deadline_ms, int64_t now_ms);

enum status fail_invalid_time(struct args *args);

/* [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | `plain_word`] */
struct ttl_option {
    bool timed, plain;
    enum time_form form;
    struct slice time;
};

/* Consumes one such option, unless it contradicts an earlier one. */
bool args_take_ttl(struct args *args, const char *plain_word, struct ttl_option *option);

/* The option's deadline, or NO_DEADLINE if it has no time. A time must be above zero. */
int64_t args_deadline(struct args *args, struct ttl_option option, int64_t now_ms);
