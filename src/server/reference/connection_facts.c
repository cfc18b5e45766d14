/* Facts about the commands for connections. */
#include "server/reference/facts.h"

/* Valkey's filters for CLIENT LIST and CLIENT KILL, with a separator between them. */
// clang-format off
#define MORE_FILTERS(OR)                                                                           \
    "[NAME name]" OR "[IDLE idle:int]" OR "[FLAGS flags]" OR "[LIB-NAME lib-name]" OR              \
    "[LIB-VER lib-ver]" OR "[DB db:int]" OR "[CAPA capa]" OR "[IP ip]" OR                          \
    "[NOT-ID not-id:int...]" OR "[NOT-TYPE not-type]" OR "[NOT-USER not-user]" OR                  \
    "[NOT-ADDR not-addr=ip:port]" OR "[NOT-LADDR not-laddr=ip:port]" OR "[NOT-NAME not-name]" OR   \
    "[NOT-FLAGS not-flags]" OR "[NOT-LIB-NAME not-lib-name]" OR "[NOT-LIB-VER not-lib-ver]" OR     \
    "[NOT-DB not-db:int]" OR "[NOT-CAPA not-capa]" OR "[NOT-IP not-ip]"

const struct command_facts connection_facts[] = {
    {"auth", "1.0.0", "O(N) for a user with N passwords", .arguments = "[username]@6.0.0 password",
     HISTORY("6.0.0 Takes a user name.")},
    {"client", "2.4.0", "That of the subcommand"},
    {"client|caching", "6.0.0", "O(1)", .arguments = "mode=<YES | NO>"},
    {"client|getname", "2.6.9", "O(1)"},
    {"client|getredir", "6.0.0", "O(1)"},
    {"client|help", "5.0.0", "O(1)"},
    {"client|id", "5.0.0", "O(1)"},
    {"client|info", "6.2.0", "O(1)", .tips = {OUTPUT_VARIES}},
    {"client|kill", "2.4.0", "O(N) for N connections",
     .arguments = "filter=<old-format=ip:port!2.8.12 | new-format=<[ID client-id:int]@2.8.12 | "
                  "[TYPE client-type=<NORMAL | MASTER@3.2.0 | SLAVE | REPLICA@5.0.0 | "
                  "PUBSUB>]@2.8.12 | [USER username] | [ADDR addr=ip:port] | "
                  "[LADDR laddr=ip:port]@6.2.0 | [SKIPME skipme=<YES | NO>] | "
                  "[MAXAGE maxage:int]@7.4.0 | " MORE_FILTERS(" | ") ">...>",
     HISTORY("2.8.12 Takes filters.", "2.8.12 Takes ID.", "3.2.0 TYPE can be master.",
             "5.0.0 TYPE can be replica, the same as slave.", "6.2.0 Takes LADDR.",
             "7.4.0 Takes MAXAGE.")},
    {"client|list", "2.4.0", "O(N) for N connections",
     .arguments = "[TYPE client-type=<NORMAL | MASTER | REPLICA | PUBSUB>]@5.0.0 "
                  "[ID client-id:int...]@6.2.0 [USER username] [ADDR addr=ip:port] "
                  "[LADDR laddr=ip:port] [SKIPME skipme=<YES | NO>] [MAXAGE maxage:int] "
                  MORE_FILTERS(" "),
     .tips = {OUTPUT_VARIES},
     HISTORY("2.8.12 Shows id.", "5.0.0 Takes TYPE.", "6.0.0 Shows user.",
             "6.2.0 Takes ID; shows argv-mem, tot-mem, laddr and redir.",
             "7.0.0 Shows resp, multi-mem, rbs and rbp.", "7.0.3 Shows ssub.",
             "7.2.0 Shows lib-name and lib-ver.", "7.4.0 Shows watch.", "8.0.0 Shows io-thread.")},
    {"client|no-evict", "7.0.0", "O(1)", .arguments = "enabled=<ON | OFF>"},
    {"client|no-touch", "7.2.0", "O(1)", .arguments = "enabled=<ON | OFF>"},
    {"client|pause", "3.0.0", "O(1)", .arguments = "timeout:int mode=[WRITE | ALL]@6.2.0",
     HISTORY("6.2.0 Can pause writes alone.")},
    {"client|reply", "3.2.0", "O(1)", .arguments = "action=<ON | OFF | SKIP>"},
    {"client|setinfo", "7.2.0", "O(1)", .arguments = "attr=<LIB-NAME libname | LIB-VER libver>",
     .tips = {TO_ALL_NODES, ALL_SUCCEED}},
    {"client|setname", "2.6.9", "O(1)", .arguments = "connection-name",
     .tips = {TO_ALL_NODES, ALL_SUCCEED}},
    {"client|tracking", "6.0.0", "O(1), or more with prefixes",
     .arguments = "status=<ON | OFF> [REDIRECT client-id:int] [PREFIX prefix]... [BCAST] [OPTIN] "
                  "[OPTOUT] [NOLOOP]"},
    {"client|trackinginfo", "6.2.0", "O(1)"},
    {"client|unblock", "5.0.0", "O(log N) for N connections",
     .arguments = "client-id:int unblock-type=[TIMEOUT | ERROR]"},
    {"client|unpause", "6.2.0", "O(N) for N waiting clients"},
    {"echo", "1.0.0", "O(1)"},
    {"hello", "6.0.0", "O(1)",
     .arguments = "arguments=[protover:int auth=[AUTH username password] [SETNAME clientname]]",
     HISTORY("6.2.0 Works with no arguments.")},
    {"ping", "1.0.0", "O(1)", .tips = {TO_ALL_SHARDS, ALL_SUCCEED}},
    {"quit", "1.0.0", "O(1)", DEPRECATED("7.2.0", "a plain disconnect")},
    {"reset", "6.2.0", "O(1)"},
    {"select", "1.0.0", "O(1)", .arguments = "index:int", .group = "connection"},

    /* Valkey's, with its versions. */
    {"client|capa", "8.0.0", "O(1)", .arguments = "capability..."},
    {"client|import-source", "8.1.0", "O(1)", .arguments = "enabled=<ON | OFF>"},
    {0},
};
// clang-format on
