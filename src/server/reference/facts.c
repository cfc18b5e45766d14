#include "server/reference/facts.h"

#include <pthread.h>

extern const struct command_facts key_facts[], string_facts[], list_facts[], set_facts[],
    hash_facts[], zset_facts[], geo_facts[], stream_facts[], sketch_facts[], pubsub_facts[],
    script_facts[], connection_facts[], server_facts[], cluster_facts[];

static const struct command_facts *const tables[] = {
    key_facts,    string_facts,     list_facts,   set_facts,    hash_facts,
    zset_facts,   geo_facts,        stream_facts, sketch_facts, pubsub_facts,
    script_facts, connection_facts, server_facts, cluster_facts};

static const struct command_facts *by_id[MAX_COMMANDS];

static void index_tables(void) {
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct command_facts *facts = tables[i]; facts->name; facts++) {
            const struct known_command *command = registry_find_full(slice_of(facts->name));
            if (command && strcmp(command->full_name, facts->name) == 0) by_id[command->id] = facts;
        }
}

const struct command_facts *facts_about(const struct known_command *command) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct command_facts none;
    pthread_once(&once, index_tables);
    return by_id[command->id] ? by_id[command->id] : &none;
}
