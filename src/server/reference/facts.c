#include "server/reference/facts.h"

#include <pthread.h>

static const struct command_facts *by_id[MAX_COMMANDS];

static void index_table(const struct command_facts *facts) {
    for (; facts->name; facts++) {
        const struct known_command *command = registry_find_full(slice_of(facts->name));
        if (command && strcmp(command->full_name, facts->name) == 0) by_id[command->id] = facts;
    }
}

/* A table is defined in a file of its own, and so needs no header. */
#define INDEX(table)                                                                               \
    do {                                                                                           \
        extern const struct command_facts table[];                                                 \
        index_table(table);                                                                        \
    } while (0)

static void index_tables(void) {
    INDEX(key_facts);
    INDEX(string_facts);
    INDEX(list_facts);
    INDEX(set_facts);
    INDEX(hash_facts);
    INDEX(zset_facts);
    INDEX(geo_facts);
    INDEX(stream_facts);
    INDEX(sketch_facts);
    INDEX(array_facts);
    INDEX(json_facts);
    INDEX(vector_facts);
    INDEX(timeseries_facts);
    INDEX(pubsub_facts);
    INDEX(script_facts);
    INDEX(connection_facts);
    INDEX(server_facts);
    INDEX(cluster_facts);
}

const struct command_facts *facts_about(const struct known_command *command) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct command_facts none;
    pthread_once(&once, index_tables);
    return by_id[command->id] ? by_id[command->id] : &none;
}
