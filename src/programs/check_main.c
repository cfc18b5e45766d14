/* cinnabar-check, which through a link is also redis-check-rdb and redis-check-aof. */
#include <stdio.h>

#include "check/targets.h"
#include "programs/link_name.h"
#include "server/lifecycle/server.h"
#include "text/number.h"

enum outcome { GOOD, BAD, MISUSED, FOREIGN }; /* The exit status. */

static const char usage[] =
    "Usage: cinnabar-check FILE|MANIFEST|DIR [--fix | --truncate-to-timestamp SECONDS]\n\n"
    "Verifies and summarises a snapshot, an append-only log, or all of them in a folder, and\n"
    "lists what they need that Cinnabar lacks.\n"
    "  --fix  Drops a log from its first fault on. A snapshot or a log's base cannot be repaired.\n"
    "  --truncate-to-timestamp SECONDS\n"
    "         Drops the writes that a log marks as later than that Unix time.\n"
    "Each file that changes is first copied to NAME.original-N.\n\n"
    "The exit status is 0 if all is good or has been repaired, 1 if something is damaged, 2 for\n"
    "misuse, and 3 if all is sound but Cinnabar cannot load it.\n";

static struct check_options options = {FIX_NEVER, INT64_MAX};

/* Returns the one target, or NULL for misuse. */
static const char *read_arguments(char **arguments) {
    const char *target = NULL;
    for (const char *word; (word = *arguments++);) {
        if (!strcmp(word, "--fix")) {
            options.fix = FIX_ALWAYS;
        } else if (!strcmp(word, "--truncate-to-timestamp")) {
            if (!*arguments || !number_parse_int(slice_of(*arguments++), &options.last_second))
                return NULL;
        } else if (target || *word == '-') {
            return NULL;
        } else {
            target = word;
        }
    }
    return target;
}

static bool has_flag(char **arguments, const char *name, const char *short_name) {
    while (*arguments && strcmp(*arguments, name) != 0 && strcmp(*arguments, short_name) != 0)
        arguments++;
    return *arguments;
}

static enum outcome as_cinnabar_check(char **arguments) {
    if (has_flag(arguments, "--help", "-h")) return fputs(usage, stdout), GOOD;
    const char *target = read_arguments(arguments);
    if (!target) return fputs(usage, stderr), MISUSED;
    enum health health = check_target(target, &options);
    return health == HEALTH_GOOD ? GOOD : health == HEALTH_FOREIGN ? FOREIGN : BAD;
}

/* Redis's tools exit with 0 for any sound file and with 1 otherwise, and scripts look for their
 * last lines. */

static enum outcome as_check_rdb(char **arguments) {
    if (!arguments[0] || arguments[1]) return fprintf(stderr, "Usage: %s FILE\n", LINK_NAME), BAD;
    if (check_snapshot_file(*arguments) == HEALTH_BAD)
        return puts("--- RDB ERROR DETECTED ---"), BAD;
    return puts("\\o/ RDB looks OK! \\o/"), GOOD;
}

static enum outcome as_check_aof(char **arguments) {
    const char *target = read_arguments(arguments);
    if (!target) {
        fprintf(stderr, "Usage: %s [--fix | --truncate-to-timestamp SECONDS] FILE|MANIFEST\n",
                LINK_NAME);
        return BAD;
    }
    if (options.fix) options.fix = FIX_IF_CONFIRMED;
    bool is_valid = check_target(target, &options) != HEALTH_BAD;
    printf("AOF %s is %s\n", target, is_valid ? "valid" : "not valid");
    return is_valid ? GOOD : BAD;
}

int main(int argc, char **argv) {
    char **arguments = argv + (argc > 0);
    const char *rdb_version = link_version("check-rdb"), *aof_version = link_version("check-aof");
    if (has_flag(arguments, "--version", "-v")) {
        const char *version = rdb_version ? rdb_version : aof_version;
        if (version) return printf("%s v=%s\n", LINK_NAME, version) < 0;
        return puts("cinnabar-check " CINNABAR_VERSION) < 0;
    }
    server_register(); /* To know the commands. */
    if (rdb_version) return as_check_rdb(arguments);
    return aof_version ? as_check_aof(arguments) : as_cinnabar_check(arguments);
}
