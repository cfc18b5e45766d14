/* Redis's and Valkey's settings for things that Cinnabar lacks. A tuning knob is checked and
 * remembered, so that existing files and tools work. A setting that promises something is refused.
 */
#include "settings/settings.h"

#define NUMBER(value) ((_Atomic int64_t[]){value})
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STRING(value)                                                                              \
    SETTING_TEXT, .text = &(const char *) { value }
#define ONLY(word) SETTING_CHOICE, NUMBER(0), .choices = CHOICES(word)
#define BECAUSE(reason) .flags = SETTING_UNSUPPORTED, .summary = (reason)

#define INERT(more) .flags = SETTING_INERT | (more), .summary = "Has no effect."
#define HIDDEN_SWITCH(value) SETTING_BOOL, NUMBER(value), INERT(SETTING_HIDDEN)
#define HIDDEN_TEXT STRING(""), INERT(SETTING_HIDDEN)
#define HIDDEN_INTEGER(value)                                                                      \
    SETTING_INT, NUMBER(value), INT64_MIN, INT64_MAX, INERT(SETTING_HIDDEN)
#define SWITCH(value) SETTING_BOOL, NUMBER(value), INERT(0)
#define INTEGER(value, min, max) SETTING_INT, NUMBER(value), min, max, INERT(0)
#define SIZE(value) SETTING_BYTES, NUMBER(value), 0, INT64_MAX, INERT(0)
#define TEXT(value) STRING(value), INERT(0)
#define CHOICE(...) SETTING_CHOICE, NUMBER(0), .choices = CHOICES(__VA_ARGS__), INERT(0)

// clang-format off
const struct setting foreign_settings[] = {
    {"rdma-port", SETTING_INT, NUMBER(0), 0, 0, BECAUSE("Clients cannot connect by RDMA.")},
    {"gopher-enabled", ONLY("no"), .flags = SETTING_UNSUPPORTED | SETTING_HIDDEN,
     .summary = "Redis 7 dropped the Gopher protocol too."},

    /* Scheduling */
    {"hz", INTEGER(10, 0, INT32_MAX)},
    {"dynamic-hz", SWITCH(true)},
    {"io-threads", INTEGER(1, 1, 256)},
    {"io-threads-do-reads", SWITCH(false)},
    {"lookahead", INTEGER(16, 1, INT32_MAX)},
    {"prefetch-batch-max-size", INTEGER(16, 0, 128)},
    {"active-expire-effort", INTEGER(1, 1, 10)},
    {"max-new-connections-per-cycle", INTEGER(10, 1, 1000)},
    {"max-new-tls-connections-per-cycle", INTEGER(1, 1, 1000)},

    /* Memory */
    {"active-defrag-cycle-us", INTEGER(500, 0, 100000)},
    {"activerehashing", SWITCH(true)},
    {"lazyfree-lazy-eviction", SWITCH(false)},
    {"lazyfree-lazy-expire", SWITCH(false)},
    {"lazyfree-lazy-server-del", SWITCH(false)},
    {"lazyfree-lazy-user-del", SWITCH(false)},
    {"jemalloc-bg-thread", SWITCH(true)},
    {"key-memory-histograms", SWITCH(false)},
    {"active-defrag-cycle-min", INTEGER(1, 1, 99)},
    {"active-defrag-cycle-max", INTEGER(25, 1, 99)},
    {"active-defrag-ignore-bytes", SIZE(104857600)},
    {"active-defrag-max-scan-fields", INTEGER(1000, 1, INT64_MAX)},
    {"active-defrag-threshold-lower", INTEGER(10, 0, 1000)},
    {"active-defrag-threshold-upper", INTEGER(100, 0, 1000)},

    /* Files */
    {"rdb-save-incremental-fsync", SWITCH(true)},
    {"aof-rewrite-incremental-fsync", SWITCH(true)},
    {"rdb-version-check", CHOICE("strict", "relaxed")},

    /* Appearance */
    {"extended-redis-compatibility", SWITCH(false)},
    {"always-show-logo", SWITCH(false)},
    {"crash-memcheck-enabled", SWITCH(true)},
    {"ignore-warnings", TEXT("")},

    /* Commands that do not exist here */
    {"array-slice-size", INTEGER(4096, 0, INT32_MAX)},
    {"array-sparse-kmax", INTEGER(10, 0, INT32_MAX)},
    {"array-sparse-kmin", INTEGER(5, 0, INT32_MAX)},
    {"vset-force-single-threaded-execution", SWITCH(false)},

    /* Other ways to make a full sync */
    {"repl-disable-tcp-nodelay", SWITCH(false)},
    {"repl-diskless-sync-delay", INTEGER(5, 0, INT32_MAX)},
    {"repl-diskless-sync-max-replicas", INTEGER(0, 0, INT32_MAX)},
    {"dual-channel-replication-enabled", SWITCH(false)},
    {"repl-rdb-channel", SWITCH(true)},
    {"replica-full-sync-buffer-limit", SIZE(0)},
    {"replica-lazy-flush", SWITCH(false), .alias = "slave-lazy-flush"},

    /* RDMA, which is off */
    {"rdma-bind", STRING(""), INERT(SETTING_MANY_WORDS)},
    {"rdma-completion-vector", INTEGER(-1, -1, INT32_MAX)},
    {"rdma-rx-size", SIZE(1048576)},

    /* Retired */
    {"list-max-ziplist-entries", HIDDEN_TEXT},
    {"list-max-ziplist-value", HIDDEN_TEXT},
    {"lua-replicate-commands", HIDDEN_SWITCH(true)},

    /* For the peers' own developers and tests */
    {"aof-disable-auto-gc", HIDDEN_SWITCH(false)},
    {"cluster-message-gossip-perc", HIDDEN_INTEGER(10)},
    {"cluster-ping-interval", HIDDEN_INTEGER(0)},
    {"cluster-slot-migration-sync-buffer-drain-timeout", HIDDEN_INTEGER(60000)},
    {"debug-context", HIDDEN_TEXT},
    {"enable-debug-assert", HIDDEN_SWITCH(false)},
    {"events-per-io-thread", HIDDEN_INTEGER(2)},
    {"io-threads-always-active", HIDDEN_SWITCH(false)},
    {"key-load-delay", HIDDEN_INTEGER(0)},
    {"lazyexpire-nested-arbitrary-keys", HIDDEN_SWITCH(true)},
    {"loading-process-events-interval-bytes", HIDDEN_INTEGER(524288)},
    {"loading-process-events-interval-ms", HIDDEN_INTEGER(100)},
    {"min-io-threads-avoid-copy-reply", HIDDEN_INTEGER(7)},
    {"min-string-size-avoid-copy-reply", HIDDEN_INTEGER(16384)},
    {"min-string-size-avoid-copy-reply-threaded", HIDDEN_INTEGER(65536)},
    {"rdb-key-save-delay", HIDDEN_INTEGER(0)},
    {"use-exit-on-panic", HIDDEN_SWITCH(false)},
    {"watchdog-period", HIDDEN_INTEGER(0)},

    /* Redis Cluster's elections and gossip */
    {"cluster-compatibility-sample-ratio", INTEGER(0, 0, 100)},
    {"slot-migration-max-failover-repl-bytes", TEXT("0")},
    {0},
};
// clang-format on
