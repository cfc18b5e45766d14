/* Redis's settings for things that Cinnabar lacks. A tuning knob is checked and remembered, so that
 * existing files and tools work. A setting that promises something is refused. */
#include "settings/settings.h"

static const char *refuse_module(const struct slice *words, size_t count) {
    return "modules cannot be loaded";
}

static const char *only_empty(struct slice value) {
    return value.size ? "only an empty value is supported" : NULL;
}

static const char *only_bytewise(struct slice locale) {
    bool is_bytewise = !locale.size || slice_is(locale, "C") || slice_is(locale, "POSIX");
    return is_bytewise ? NULL : "no other locale is supported";
}

#define NUMBER(value) ((_Atomic int64_t[]){value})
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define STRING(value)                                                                              \
    SETTING_TEXT, .text = &(const char *) { value }
#define ONLY(word) SETTING_CHOICE, NUMBER(0), .choices = CHOICES(word)
#define BECAUSE(reason) .flags = SETTING_UNSUPPORTED, .summary = (reason)

#define INERT(more) .flags = SETTING_INERT | (more), .summary = "Has no effect."
#define SWITCH(value) SETTING_BOOL, NUMBER(value), INERT(0)
#define INTEGER(value, min, max) SETTING_INT, NUMBER(value), min, max, INERT(0)
#define SIZE(value) SETTING_BYTES, NUMBER(value), 0, INT64_MAX, INERT(0)
#define TEXT(value) STRING(value), INERT(0)
#define CHOICE(...) SETTING_CHOICE, NUMBER(0), .choices = CHOICES(__VA_ARGS__), INERT(0)

// clang-format off
const struct setting foreign_settings[] = {
    {"cluster-enabled", ONLY("no"), BECAUSE("Sharding needs a proxy: there is no cluster mode.")},
    {"loadmodule", SETTING_LINES, .take_line = refuse_module,
     BECAUSE("Bloom filters are built in.")},
    {"oom-score-adj", ONLY("no"), BECAUSE("The init system can set the score.")},
    {"hide-user-data-from-log", ONLY("no"), BECAUSE("The log may name keys and users.")},
    {"tls-auth-clients-user", ONLY("off"), BECAUSE("A certificate does not sign a user in.")},
    {"rdbchecksum", ONLY("yes"), BECAUSE("A snapshot's checksum is always written and verified.")},
    {"rdb-del-sync-files", ONLY("no"),
     BECAUSE("The files of a sync are always removed, but a replica may leave a rescue file.")},
    {"propagation-error-behavior", ONLY("ignore"),
     BECAUSE("A replica that cannot apply a command drops its link and never panics.")},
    {"replica-ignore-disk-write-errors", ONLY("yes"),
     BECAUSE("A replica whose log fails still follows its master, and later mends the log.")},
    {"aof-load-corrupt-tail-max-size", SETTING_BYTES, NUMBER(0), 0, 0,
     BECAUSE("A damaged log is never cut without asking. See cinnabar-check.")},
    {"bind-source-addr", STRING(""), .parse = only_empty,
     BECAUSE("The kernel picks the address that connections leave from.")},
    {"socket-mark-id", SETTING_INT, NUMBER(0), 0, 0, BECAUSE("Sockets are not marked.")},
    {"locale-collate", STRING(""), .parse = only_bytewise,
     BECAUSE("Text is compared by its bytes, as in the C and POSIX locales.")},

    /* Scheduling */
    {"hz", INTEGER(10, 0, INT32_MAX)},
    {"dynamic-hz", SWITCH(true)},
    {"io-threads", INTEGER(1, 1, 128)},
    {"io-threads-do-reads", SWITCH(false)},
    {"lookahead", INTEGER(16, 1, INT32_MAX)},
    {"prefetch-batch-max-size", INTEGER(16, 0, 128)},
    {"active-expire-effort", INTEGER(1, 1, 10)},
    {"max-new-connections-per-cycle", INTEGER(10, 1, 1000)},
    {"max-new-tls-connections-per-cycle", INTEGER(1, 1, 1000)},
    {"server-cpulist", TEXT(""), .alias = "server_cpulist"},
    {"bio-cpulist", TEXT(""), .alias = "bio_cpulist"},
    {"aof-rewrite-cpulist", TEXT(""), .alias = "aof_rewrite_cpulist"},
    {"bgsave-cpulist", TEXT(""), .alias = "bgsave_cpulist"},

    /* Memory */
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
    {"oom-score-adj-values", STRING("0 200 800"), INERT(SETTING_MANY_WORDS)},

    /* Files */
    {"rdb-save-incremental-fsync", SWITCH(true)},
    {"aof-rewrite-incremental-fsync", SWITCH(true)},

    /* Appearance */
    {"always-show-logo", SWITCH(false)},
    {"set-proc-title", SWITCH(true)},
    {"proc-title-template", TEXT("{title} {listen-addr} {server-mode}")},
    {"crash-log-enabled", SWITCH(true)},
    {"crash-memcheck-enabled", SWITCH(true)},
    {"ignore-warnings", TEXT("")},

    /* Commands that do not exist here */
    {"enable-debug-command", CHOICE("no", "yes", "local")},
    {"enable-module-command", CHOICE("no", "yes", "local")},
    {"array-slice-size", INTEGER(4096, 0, INT32_MAX)},
    {"array-sparse-kmax", INTEGER(10, 0, INT32_MAX)},
    {"array-sparse-kmin", INTEGER(5, 0, INT32_MAX)},
    {"stream-idmp-duration", INTEGER(100, 1, INT32_MAX)},
    {"stream-idmp-maxsize", INTEGER(100, 1, INT32_MAX)},
    {"vset-force-single-threaded-execution", SWITCH(false)},

    /* Other ways to make a full sync */
    {"repl-disable-tcp-nodelay", SWITCH(false)},
    {"repl-diskless-load", CHOICE("disabled", "on-empty-db", "swapdb", "flushdb")},
    {"repl-diskless-sync", SWITCH(true)},
    {"repl-diskless-sync-delay", INTEGER(5, 0, INT32_MAX)},
    {"repl-diskless-sync-max-replicas", INTEGER(0, 0, INT32_MAX)},
    {"repl-rdb-channel", SWITCH(true)},
    {"replica-full-sync-buffer-limit", SIZE(0)},
    {"replica-lazy-flush", SWITCH(false), .alias = "slave-lazy-flush"},

    /* Cluster mode, without which Redis ignores these too */
    {"cluster-allow-pubsubshard-when-down", SWITCH(true)},
    {"cluster-allow-reads-when-down", SWITCH(false)},
    {"cluster-allow-replica-migration", SWITCH(true)},
    {"cluster-announce-bus-port", INTEGER(0, 0, UINT16_MAX)},
    {"cluster-announce-hostname", TEXT("")},
    {"cluster-announce-human-nodename", TEXT("")},
    {"cluster-announce-ip", TEXT("")},
    {"cluster-announce-port", INTEGER(0, 0, UINT16_MAX)},
    {"cluster-announce-tls-port", INTEGER(0, 0, UINT16_MAX)},
    {"cluster-compatibility-sample-ratio", INTEGER(0, 0, 100)},
    {"cluster-config-file", TEXT("nodes.conf")},
    {"cluster-link-sendbuf-limit", SIZE(0)},
    {"cluster-migration-barrier", INTEGER(1, 0, INT32_MAX)},
    {"cluster-node-timeout", INTEGER(15000, 0, INT64_MAX)},
    {"cluster-port", INTEGER(0, 0, UINT16_MAX)},
    {"cluster-preferred-endpoint-type", CHOICE("ip", "hostname", "unknown-endpoint")},
    {"cluster-replica-no-failover", SWITCH(false), .alias = "cluster-slave-no-failover"},
    {"cluster-replica-validity-factor", INTEGER(10, 0, INT32_MAX),
     .alias = "cluster-slave-validity-factor"},
    {"cluster-require-full-coverage", SWITCH(true)},
    {"cluster-slot-migration-handoff-max-lag-bytes", SIZE(1048576)},
    {"cluster-slot-migration-write-pause-timeout", INTEGER(10000, 0, INT64_MAX)},
    {"cluster-slot-stats-enabled", STRING("no"), INERT(SETTING_MANY_WORDS)},
    {0},
};
// clang-format on
