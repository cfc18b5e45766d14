/* status.h: how a command ended. If a handler returns a common error, the engine sends it. */
#pragma once

enum status {
    STATUS_OK,
    STATUS_FAILED,  /* The handler wrote its own error, with reply_error. */
    STATUS_RELAYED, /* The same, but it is an inner command's error, which is already counted. */
    STATUS_DOOMED,  /* It is part of a script that is to start again, and has no reply. */
    ERR_ARGUMENTS,  /* The argument cursor holds the error. */
    ERR_ARITY,      /* The engine adds the command's name. */
    ERR_SUBCOMMAND, /* It was misused. The engine names it, and points to HELP. */
    ERR_SYNTAX,
    ERR_WRONG_TYPE,
    ERR_NO_SUCH_KEY,
    ERR_NOT_INTEGER,
    ERR_NOT_FLOAT,
    ERR_OVERFLOW,
    ERR_NAN_OR_INFINITY,
    ERR_STRING_TOO_LONG,
    ERR_NO_MEMORY,
    ERR_SAME_OBJECT,
    ERR_DB_RANGE,
    ERR_COSTLY_PATTERN,
};

/* The error line for ERR_SYNTAX or a later status, starting with its code. */
const char *status_text(enum status status);
