#include "cli/interface/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/terminal/console.h"
#include "cli/terminal/phrase.h"
#include "text/number.h"

enum { SECOND_US = 1000000, LONGEST_SECONDS = 1000000000, UNCHOSEN = -1 };

static struct options options = {
    .endpoint = {.host = "127.0.0.1", .port = 6379},
    .style = {.between_parts = "\n", .after_answer = "\n"},
    .cluster = {.timeout_ms = 60000, .threshold_percent = 2},
    .repeats = UNSAID,
    .pipe_timeout_us = 30 * SECOND_US,
    .scan_count = 100,
    .memory_samples = 5,
    .pattern = "*",
};

/* What `settle` turns into options. */
static struct {
    const char *user, *password, *cluster_option;
    int64_t layout;
    bool asks_password, hides_warning;
} given = {.layout = UNCHOSEN};

/* A row with no name is a heading. Any other does each thing that it has a field for. */
struct flag {
    const char *name, *value_name, *summary;
    bool *turns_on;
    const char **text;
    int64_t *integer, least, most;
    int64_t *duration_us;
    double *percent;
    int64_t *choice, chosen;
    slice_vector *pairs; /* Takes the value, and the words after it that have an = too. */
    enum mode mode;
    bool is_uri;
};

#define AT(field) &options.endpoint.field
#define CLUSTER(field) &options.cluster.field
#define LAYOUT(layout_) .choice = &given.layout, .chosen = (layout_)

// clang-format off
static const struct flag flags[] = {
    {.summary = "Connection"},
    {"-h", "HOST", "The server's name or address (127.0.0.1).", .text = AT(host)},
    {"-p", "PORT", "Its port (6379).", .integer = AT(port), 1, UINT16_MAX},
    {"-s", "PATH", "Its Unix socket, instead.", .text = AT(socket_path)},
    {"-u", "URI", "redis[s]://[[user:]password@]host[:port][/database]", .is_uri = true},
    {"-t", "SECONDS", "How long connecting may take.", .duration_us = AT(timeout_us)},
    {"-n", "NUMBER", "The database (0).", .integer = AT(database), 0, INT32_MAX},
    {"-c", NULL, "Follow a cluster's MOVED and ASK redirects.", &options.follows_redirects},
    {"-2", NULL, "Speak RESP2, the default except for JSON.", .choice = AT(protocol), 2},
    {"-3", NULL, "Speak RESP3.", .choice = AT(protocol), 3},
    {"--user", "NAME", "The user to sign in as.", .text = &given.user},
    {"-a", "PASSWORD", "The password. REDISCLI_AUTH keeps it out of ps.", .text = &given.password},
    {"--pass", "PASSWORD", "The same as -a.", .text = &given.password},
    {"--askpass", NULL, "Ask for the password.", &given.asks_password},
    {"--no-auth-warning", NULL, "Do not warn of a password in -a or -u.", &given.hides_warning},

    {.summary = "TLS"},
    {"--tls", NULL, "Use TLS.", AT(tls.is_wanted)},
    {"--cacert", "FILE", "Trust this authority, not the system's.", .text = AT(tls.authority_file)},
    {"--cacertdir", "FOLDER", "Or those in this folder.", .text = AT(tls.authority_folder)},
    {"--sni", "NAME", "The name to ask for, and to require.", .text = AT(tls.server_name)},
    {"--insecure", NULL, "Accept any certificate.", AT(tls.trusts_anyone)},
    {"--cert", "FILE", "The client's certificate.", .text = AT(tls.certificate_file)},
    {"--key", "FILE", "Its key, if that is in another file.", .text = AT(tls.key_file)},
    {"--tls-ciphers", "LIST", "The ciphers for TLS 1.2.", .text = AT(tls.ciphers)},
    {"--tls-ciphersuites", "LIST", "The suites for TLS 1.3.", .text = AT(tls.cipher_suites)},

    {.summary = "Commands"},
    {"-r", "COUNT", "Repeat the command, with -1 for ever.",
     .integer = &options.repeats, FOR_EVER, INT64_MAX},
    {"-i", "SECONDS", "The interval between repeats, scans or reports.",
     .duration_us = &options.interval_us},
    {"-x", NULL, "Take the last argument from standard input.", &options.reads_last_word},
    {"-e", NULL, "Stop at an error reply, and write it to standard error.",
     &options.stops_at_error},
    {"--eval", "FILE", "Run a Lua script, given KEY... , ARGUMENT...",
     .text = &options.script_path},

    {.summary = "Output"},
    {"--no-raw", NULL, "Numbered and quoted, as on a terminal.", LAYOUT(LAYOUT_HUMAN)},
    {"--raw", NULL, "The bytes as they are, as in a pipe or a file.", LAYOUT(LAYOUT_RAW)},
    {"--csv", NULL, "Quoted values between commas.", LAYOUT(LAYOUT_CSV)},
    {"--json", NULL, "A line of JSON for each reply.", LAYOUT(LAYOUT_JSON)},
    {"--quoted-json", NULL, "JSON whose strings are escaped to ASCII.", LAYOUT(LAYOUT_QUOTED_JSON)},
    {"-d", "TEXT", "What separates raw values (a newline).", .text = &options.style.between_parts},
    {"-D", "TEXT", "What ends a raw reply (a newline).", .text = &options.style.after_answer},

    {.summary = "Jobs"},
    {"--scan", NULL, "List the keys.", .mode = MODE_SCAN},
    {"--bigkeys", NULL, "Find each type's longest key.", .mode = MODE_BIG_KEYS},
    {"--memkeys", NULL, "Find each type's largest key in memory.", .mode = MODE_MEMORY_KEYS},
    {"--memkeys-samples", "COUNT", "The same, sampling so many elements (5; 0 is all).",
     .integer = &options.memory_samples, 0, INT64_MAX, .mode = MODE_MEMORY_KEYS},
    {"--pattern", "GLOB", "The keys that those jobs look at (*).", .text = &options.pattern},
    {"--count", "COUNT", "How many each SCAN asks for (100).",
     .integer = &options.scan_count, 1, INT64_MAX},
    {"--stat", NULL, "Report keys, memory, clients and requests each second.", .mode = MODE_STAT},
    {"--latency", NULL, "Time PING, in milliseconds.", .mode = MODE_LATENCY},
    {"--latency-history", NULL, "The same, afresh every 15 seconds.", .mode = MODE_LATENCY_HISTORY},
    {"--pipe", NULL, "Stream RESP or inline commands from standard input.", .mode = MODE_PIPE},
    {"--pipe-timeout", "SECONDS", "How long the server may be silent (30; 0 is for ever).",
     .duration_us = &options.pipe_timeout_us},
    {"--rdb", "FILE", "Download a snapshot, with - to standard output.",
     .text = &options.rdb_path, .mode = MODE_RDB},
    {"--help", NULL, "Print this.", .mode = MODE_HELP},
    {"--version", NULL, "Print the version.", .mode = MODE_VERSION},
    {"-v", NULL, "The same.", .mode = MODE_VERSION},

    {.summary = "Managing a cluster"},
    {"--cluster", "ACTION", "create, check, info, add-node, del-node, rebalance or help.",
     .text = CLUSTER(action), .mode = MODE_CLUSTER},
    {"--cluster-replicas", "COUNT", "create: the replicas for each master (0).",
     .integer = CLUSTER(replicas), 0, INT16_MAX},
    {"--cluster-yes", NULL, "create: do not ask first.", CLUSTER(is_confirmed)},
    {"--cluster-search-multiple-owners", NULL, "check: look for keys on the wrong master.",
     CLUSTER(searches_owners)},
    {"--cluster-slave", NULL, "add-node: as a replica.", CLUSTER(adds_replica)},
    {"--cluster-master-id", "ID", "add-node: of this master.", .text = CLUSTER(master_id)},
    {"--cluster-weight", "ID=WEIGHT...", "rebalance: these masters' shares (1).",
     .pairs = CLUSTER(weights)},
    {"--cluster-use-empty-masters", NULL, "rebalance: include masters that have no slots.",
     CLUSTER(uses_empty_masters)},
    {"--cluster-threshold", "PERCENT", "rebalance: how far from its share a master may be (2).",
     .percent = CLUSTER(threshold_percent)},
    {"--cluster-simulate", NULL, "rebalance: only print the moves.", CLUSTER(simulates)},
    {"--cluster-pipeline", "COUNT", "rebalance: ignored, since slots move whole."},
    {"--cluster-replace", NULL, "rebalance: the same."},
    {"--cluster-timeout", "MS", "How long a node may take to answer (60000).",
     .integer = CLUSTER(timeout_ms), 1, INT32_MAX},
};
// clang-format on

static bool is_cluster_option(const struct flag *flag) {
    return slice_starts_with(slice_of(flag->name), S("--cluster-"));
}

static void print_flag(const struct flag *flag) {
    enum { COLUMN = 28 };
    const char *value_name = flag->value_name ? flag->value_name : "";
    int room = COLUMN - (int)(strlen("   ") + strlen(flag->name) + strlen(value_name));
    console_print("  %s%s%s", flag->name, *value_name ? " " : "", value_name);
    if (room > 0)
        console_print("%*s%s\n", room + !*value_name, "", flag->summary);
    else
        console_print("\n%*s%s\n", COLUMN, "", flag->summary);
}

void options_print_cluster_help(void) {
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (flag->name && is_cluster_option(flag)) print_flag(flag);
}

void options_print_help(void) {
    console_print("Usage: cinnabar-cli [OPTION...] [COMMAND [ARGUMENT...]]\n\n"
                  "With no command it reads commands from standard input, or prompts for them.\n");
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (flag->name)
            print_flag(flag);
        else
            console_print("\n%s:\n", flag->summary);
    console_print("\nThe exit status is 0 for success, 1 for a failure or an error reply, and 2 "
                  "for misuse.\n");
}

static const struct flag *find_flag(const char *name) {
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (flag->name && strcmp(flag->name, name) == 0) return flag;
    return NULL;
}

static bool take_integer(const struct flag *flag, const char *value) {
    int64_t *number = flag->integer;
    if (number_parse_int(slice_of(value), number) && *number >= flag->least &&
        *number <= flag->most)
        return true;
    return console_complain("%s needs a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                            flag->name, flag->least, flag->most, value);
}

static bool take_duration(const struct flag *flag, const char *value) {
    double seconds;
    if (!number_parse_double(slice_of(value), &seconds) || seconds < 0 || seconds > LONGEST_SECONDS)
        return console_complain("%s needs a number of seconds, not '%s'", flag->name, value);
    *flag->duration_us = (int64_t)(seconds * SECOND_US);
    return true;
}

static bool take_percent(const struct flag *flag, const char *value) {
    return (number_parse_double(slice_of(value), flag->percent) && *flag->percent >= 0) ||
           console_complain("%s needs a percentage, not '%s'", flag->name, value);
}

/* These are refused at once, before their own options are taken for unknown ones. */
static bool check_action(const char *action) {
    if (!phrase_starts(PHRASE(slice_of(action)), "fix|reshard|call|set-timeout|import|backup"))
        return true;
    return console_complain("This client has no --cluster %s. Use redis-cli for that.", action);
}

static bool take_flag(const struct flag *flag, char *value) {
    if (flag->mode && options.mode && flag->mode != options.mode && flag->mode < MODE_HELP)
        return console_complain("%s cannot be combined with another job", flag->name);
    if (flag->mode) options.mode = flag->mode;
    if (flag->turns_on) *flag->turns_on = true;
    if (flag->choice) *flag->choice = flag->chosen;
    if (flag->text) *flag->text = value;
    if (flag->pairs) VECTOR_PUSH(flag->pairs, slice_of(value));
    if (is_cluster_option(flag)) given.cluster_option = flag->name;
    if (flag->mode == MODE_CLUSTER) return check_action(value);
    if (flag->percent) return take_percent(flag, value);
    if (flag->integer) return take_integer(flag, value);
    if (flag->duration_us) return take_duration(flag, value);
    return !flag->is_uri || endpoint_read_uri(&options.endpoint, value);
}

static bool settle_credentials(struct endpoint *endpoint) {
    if (given.user) endpoint->user = slice_of(given.user);
    if (given.password) endpoint->password = slice_of(given.password);
    if (endpoint->password.size && !given.hides_warning)
        console_note("Warning: other users can see a password in -a or -u. Prefer REDISCLI_AUTH.");
    const char *hidden = given.asks_password       ? getpass("Password: ")
                         : endpoint->password.data ? NULL
                                                   : getenv("REDISCLI_AUTH");
    if (hidden && *hidden) endpoint->password = slice_of(hidden);
    if (endpoint->user.data && !endpoint->password.data)
        return console_complain("A user needs a password, from -a, --askpass or REDISCLI_AUTH");
    if (!endpoint->user.data && !endpoint->password.size) endpoint->password.data = NULL;
    return true;
}

static bool check_tls(const struct secure_options *tls) {
    if (tls->key_file && !tls->certificate_file) return console_complain("--key needs --cert");
    bool is_configured = tls->server_name || tls->authority_file || tls->authority_folder ||
                         tls->certificate_file || tls->ciphers || tls->cipher_suites;
    return tls->is_wanted || !is_configured ||
           console_complain("Certificates, ciphers and --sni need --tls");
}

static bool settle_cluster(struct cluster_options *cluster) {
    const char *yes = getenv("REDISCLI_CLUSTER_YES");
    cluster->is_confirmed |= yes && strcmp(yes, "1") == 0;
    return cluster->action || !given.cluster_option ||
           console_complain("%s needs --cluster", given.cluster_option);
}

static bool settle(void) {
    bool has_command = options_have_command(&options);
    if (options.mode && has_command) return console_complain("A job takes no command");
    if (options.reads_last_word && !has_command) return console_complain("-x needs a command");
    bool reports = options.mode >= MODE_STAT && options.mode <= MODE_LATENCY_HISTORY;
    if (options.repeats != UNSAID && !has_command && !reports)
        return console_complain("-r needs a command, or a job that reports at intervals");
    if (given.layout == UNCHOSEN) given.layout = isatty(STDOUT_FILENO) ? LAYOUT_HUMAN : LAYOUT_RAW;
    options.style.layout = (enum layout)given.layout;
    if (!options.endpoint.protocol) options.endpoint.protocol = given.layout >= LAYOUT_JSON ? 3 : 2;
    return settle_cluster(&options.cluster) && check_tls(&options.endpoint.tls) &&
           settle_credentials(&options.endpoint);
}

/* Options end at a command, but may stand anywhere among the arguments of --cluster. */
static bool take_flags(char **arguments) {
    while (*arguments && (**arguments == '-' || options.cluster.action) &&
           options.mode < MODE_HELP) {
        const char *name = *arguments++;
        if (*name != '-') {
            VECTOR_PUSH(&options.cluster.arguments, slice_of(name));
            continue;
        }
        if (strcmp(name, "--") == 0) break;
        const struct flag *flag = find_flag(name);
        if (!flag) return console_complain("Unknown option '%s'. --help lists them.", name);
        if (flag->value_name && !*arguments)
            return console_complain("%s needs %s. --help says more.", name, flag->value_name);
        if (!take_flag(flag, flag->value_name ? *arguments++ : NULL)) return false;
        while (flag->pairs && *arguments && strchr(*arguments, '='))
            VECTOR_PUSH(flag->pairs, slice_of(*arguments++));
    }
    options.words = arguments;
    return true;
}

const struct options *options_read(char **arguments) {
    return take_flags(arguments) && (options.mode >= MODE_HELP || settle()) ? &options : NULL;
}
