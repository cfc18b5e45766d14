/* command.h: a command's table row, and everything that its handler is given.
 *
 * The engine checks arity from the row, locks the keys that it names, calls the handler and sends
 * any error that comes back. A handler is plain single-threaded code. */
#pragma once
#include "engine/registry/args.h"
#include "formats/resp/reply.h"
#include "memory/vector.h"
#include "store/db.h"

enum command_flag {
    /* COMMAND INFO shows these, in this order. */
    CMD_WRITE = 1 << 0,
    CMD_READONLY = 1 << 1,
    CMD_DENY_OOM = 1 << 2,
    CMD_ADMIN = 1 << 3,
    CMD_PUBSUB = 1 << 4,
    CMD_NO_SCRIPT = 1 << 5,
    CMD_BLOCKING = 1 << 6,
    CMD_LOADING = 1 << 7,
    CMD_STALE = 1 << 8,
    CMD_SKIP_MONITOR = 1 << 9,
    CMD_SKIP_SLOWLOG = 1 << 10,
    CMD_ASKING = 1 << 11,
    CMD_FAST = 1 << 12,
    CMD_NO_AUTH = 1 << 13,
    CMD_NO_MANDATORY_KEYS = 1 << 14,
    CMD_NO_ASYNC_LOADING = 1 << 15,
    CMD_NO_MULTI = 1 << 16,
    CMD_ALLOW_BUSY = 1 << 17,

    /* The rest are the engine's own. */
    CMD_HIDES_LINKS = 1 << 18, /* After it, a value may lead to keys that no earlier look found. */
    CMD_MIGRATES = 1 << 19,    /* It runs here in a slot that is moving, whichever keys exist. */
    CMD_NEEDS_TOKEN = 1 << 20, /* May touch keys that the row does not name, so takes the token. */
    CMD_MAY_REPLICATE = 1 << 21,    /* Not a write, but may reach replicas. */
    CMD_NEVER_QUEUED = 1 << 22,     /* Runs at once, even after MULTI. */
    CMD_RUNS_QUEUE = 1 << 23,       /* EXEC: its keys and flags are those of the queue. */
    CMD_WHILE_SUBSCRIBED = 1 << 24, /* Allowed to a RESP2 subscriber. */
    CMD_REPLIES_BY_PUSH = 1 << 25,  /* So CLIENT REPLY does not silence it. */
    CMD_RUNS_SCRIPT = 1 << 26,
    CMD_EDITS_READ_KEYS = 1 << 27, /* It changes keys that ACL rules count as only read. */
    CMD_COUNTS_KEYS = 1 << 28,     /* It needs the token, but only in a transaction or script. */
    CMD_HAS_INVERSES = 1 << 29,    /* An optimistic script can undo it with no copy of a value. */
    CMD_IRREVERSIBLE = 1 << 30,    /* It has keys, and yet does something outside the store. */

    CMD_ANY_STATE = CMD_LOADING | CMD_STALE,
};

/* The core ACL categories. A row lists only those that neither its flags nor its type imply. */
enum acl_category {
    ACL_KEYSPACE = 1 << 0,
    ACL_READ = 1 << 1,
    ACL_WRITE = 1 << 2,
    ACL_SET = 1 << 3,
    ACL_SORTEDSET = 1 << 4,
    ACL_LIST = 1 << 5,
    ACL_HASH = 1 << 6,
    ACL_STRING = 1 << 7,
    ACL_BITMAP = 1 << 8,
    ACL_HYPERLOGLOG = 1 << 9,
    ACL_GEO = 1 << 10,
    ACL_STREAM = 1 << 11,
    ACL_PUBSUB = 1 << 12,
    ACL_ADMIN = 1 << 13,
    ACL_FAST = 1 << 14,
    ACL_SLOW = 1 << 15,
    ACL_BLOCKING = 1 << 16,
    ACL_DANGEROUS = 1 << 17,
    ACL_CONNECTION = 1 << 18,
    ACL_TRANSACTION = 1 << 19,
    ACL_SCRIPTING = 1 << 20,
};

/* What a command does with a key: Redis's key-spec flags, in COMMAND INFO's order. */
enum key_use {
    KEY_RO = 1 << 0,
    KEY_RW = 1 << 1,
    KEY_OW = 1 << 2,
    KEY_RM = 1 << 3,
    KEY_ACCESS = 1 << 4,
    KEY_UPDATE = 1 << 5,
    KEY_INSERT = 1 << 6,
    KEY_DELETE = 1 << 7,
    KEY_NOT_KEY = 1 << 8,
    KEY_INCOMPLETE = 1 << 9,
    KEY_VARIABLE_FLAGS = 1 << 10,

    USE_PEEK = KEY_RO, /* Reveals nothing of the value's contents. */
    USE_READ = KEY_RO | KEY_ACCESS,
    USE_INSERT = KEY_RW | KEY_INSERT,
    USE_UPDATE = KEY_RW | KEY_UPDATE,
    USE_READ_UPDATE = KEY_RW | KEY_ACCESS | KEY_UPDATE,
    USE_REMOVE = KEY_RW | KEY_DELETE,
    USE_POP = KEY_RW | KEY_ACCESS | KEY_DELETE,
    USE_OVERWRITE = KEY_OW | KEY_UPDATE,
};

/* Where some of a command's keys are. The name is word 0, and the last word is -1. */
struct key_spec {
    int8_t first, last, step;
    bool counted; /* The word at `first` says how many keys follow it. */
    uint16_t use;
    const char *keyword; /* The keys follow this word, which is at `first` or later. */
};

// clang-format off
#define KEY_AT(position, use)              {position, position, 1, false, use}
#define KEYS_IN(first, last, step, use)    {first, last, step, false, use}
#define KEYS_COUNTED_AT(position, use)     {position, 0, 1, true, use}
/* These only describe keys, for COMMAND INFO. The row's `find_keys` must find them. */
#define KEY_AFTER(keyword, earliest, use)  {earliest, earliest, 1, false, use, keyword}
#define KEYS_AFTER(keyword, earliest, use) {earliest, -1, 1, false, use, keyword} /* Half the rest. */
#define KEYS_UNKNOWN(use)                  {0, 0, 0, false, use}
// clang-format on

struct key_reference {
    size_t position;
    unsigned use;
};
typedef VECTOR(struct key_reference) key_vector;

/* Which of a command's words are channels that its user must be allowed. */
enum channel_spec { NO_CHANNELS, ONE_CHANNEL, ALL_CHANNELS, ALL_PATTERNS };

struct gathering;
struct plan;

typedef enum status data_handler(struct db *db, struct args *args, struct reply *reply);
typedef enum status client_handler(struct client *client, struct args *args, struct reply *reply);

/* A table of rows ends with {0}. */
struct command {
    const char *name; /* In lower case, unless Redis shows it otherwise. */
    data_handler *run;
    client_handler *run_for_client; /* Instead of `run`, for a command about the connection. */
    int arity;                      /* Words with the name; negative means at least that many. */
    unsigned flags, acl;
    struct key_spec keys[3];
    uint8_t member;      /* The word that names an element of the first key, to prefetch it. */
    const char *syntax;  /* What follows the name: "key [NX | XX] <LEFT | RIGHT> [member ...]". */
    const char *summary; /* One sentence. */

    /* Rarely needed. */
    const struct command *subcommands; /* HELP is added. Other tables may add more, by `parent`. */
    const char *parent;
    enum channel_spec channels;
    /* Replaces `keys`, if those depend on options. Returns false if the words make no sense. */
    bool (*find_keys)(const struct slice *words, size_t count, key_vector *keys);
    bool (*needs_token_with)(const struct slice *words,
                             size_t count); /* CMD_NEEDS_TOKEN, for some options. */
    /* For a value that leads to other keys, in a command that never blocks. It is shown the entry
     * of each key that the words name, and calls plan_add_further_key. The command makes no list
     * there. Whatever makes a value lead to a key, but for RESTORE, locks that key. */
    /* With `needs_token_with` too, that is asked about a lone key only if the key may be new. */
    void (*further_keys)(const struct entry *entry, struct plan *plan);
    /* With the token or the script lock: whether the code that it would run has promised not to
     * write. */
    bool (*only_reads)(const struct slice *words);
    const struct gathering *gathering; /* See engine/admission/gathering.h. */
};
