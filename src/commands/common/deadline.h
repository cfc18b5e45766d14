/* deadline.h: expiry times in commands: EX, PX, EXAT and PXAT. */
#pragma once
#include "engine/registry/command.h"
#include "store/changelog/effects.h"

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

#define TTL_SYNTAX "EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds"

/* [TTL_SYNTAX | `plain_word`] */
struct ttl_option {
    bool timed, plain;
    enum time_form form;
    struct slice time;
};

/* Consumes one such option, unless it contradicts an earlier one. */
bool args_take_ttl(struct args *args, const char *plain_word, struct ttl_option *option);

/* The option's deadline, or NO_DEADLINE if it has no time. A time must be above zero. */
int64_t args_deadline(struct args *args, struct ttl_option option, int64_t now_ms);

/* Writing a string with a deadline that has passed deletes the key instead. Says whether it has. */
static inline bool delete_if_passed(struct db *db, struct slice key, int64_t deadline_ms) {
    if (deadline_ms <= 0 || !db_has_passed(db, deadline_ms)) return false;
    if (db_delete(db, key)) DB_EFFECT(db, S("DEL"), key);
    return true;
}

/* Logs a string's write as a SET that has no condition and does not depend on when it replays. */
static inline void state_set_effect(struct db *db, struct slice key, struct slice value,
                                    int64_t deadline_ms) {
    if (deadline_ms == NO_DEADLINE)
        DB_EFFECT(db, S("SET"), key, value);
    else if (deadline_ms == KEEP_DEADLINE)
        DB_EFFECT(db, S("SET"), key, value, S("KEEPTTL"));
    else
        DB_EFFECT(db, S("SET"), key, value, S("PXAT"), INT_SLICE(deadline_ms));
}
