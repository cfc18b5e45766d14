/* needs.h: a tally of what one file needs that Cinnabar lacks, or has only if it is configured. */
#pragma once
#include "check/report.h"
#include "structures/tables/map.h"

/* Starts zeroed. */
struct needs {
    struct map lacked;
    int64_t highest_db_id;
};

/* Counts one more `unit`, such as "key", that needs `what`. */
void needs_add(struct needs *needs, const char *unit, const char *what);
void needs_add_named(struct needs *needs, const char *unit, const char *what, struct slice name);
void needs_add_database(struct needs *needs, const char *unit, int64_t db_id);

enum health needs_health(const struct needs *needs); /* Of the file, if it has no damage. */
const char *needs_adjective(const struct needs *needs);

void needs_report(struct needs *needs, const char *path); /* A line for each. Empties the tally. */
