/* info.h: the sections of INFO. Each module adds its own fields to any of them.
 * Threads: register before the workers start. Parts are written and reset under the token. */
#pragma once
#include "memory/buffer.h"
#include "store/db.h"

/* In the order of output. */
enum info_section {
    INFO_SERVER,
    INFO_TLS,
    INFO_CLIENTS,
    INFO_MEMORY,
    INFO_PERSISTENCE,
    INFO_THREADS,
    INFO_STATS,
    INFO_REPLICATION,
    INFO_CPU,
    INFO_HOTKEYS,
    INFO_MODULES,
    INFO_COMMANDSTATS,
    INFO_ERRORSTATS,
    INFO_LATENCYSTATS,
    INFO_CLUSTER,
    INFO_KEYSPACE,
    INFO_KEYSIZES,
    INFO_SECTION_COUNT
};

struct info {
    struct buffer text;
    struct db *db; /* It holds the token. */
};

/* A table of parts ends with {0}. */
struct info_part {
    enum info_section section;
    void (*write)(struct info *info);
    void (*reset)(void); /* Optional, for CONFIG RESETSTAT. */
};

void info_add(const struct info_part *parts);

/* Adds a table that is defined beside its writers, and so needs no header. */
#define REGISTER_INFO(table)                                                                       \
    do {                                                                                           \
        extern const struct info_part table[];                                                     \
        info_add(table);                                                                           \
    } while (0)

/* Each writes one "name:value" line. Control bytes in it become spaces. */
PRINTF_LIKE(2, 3) void info_line(struct info *info, const char *format, ...);
void info_int(struct info *info, const char *name, int64_t value);
void info_bytes(struct info *info, const char *name, size_t bytes); /* And a name_human line. */

/* Writes the sections that INFO's arguments ask for. */
void info_write(struct info *info, const struct slice *names, size_t count);
void info_reset(void);
