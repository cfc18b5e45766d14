#include "engine/limits.h"

enum { MB = 1024 * 1024 };

struct limits limits = {
    .max_clients = 10000,
    .max_bulk_size = 512L * MB,
    .max_input_size = 1024L * MB,
};

const struct setting limit_settings[] = {
    {"maxclients", SETTING_INT, &limits.max_clients, 1, UINT32_MAX,
     .summary = "The most clients connected at once."},
    {"proto-max-bulk-len", SETTING_BYTES, &limits.max_bulk_size, MB, INT64_MAX,
     .summary = "The largest argument, and the largest string that commands may build."},
    {"client-query-buffer-limit", SETTING_BYTES, &limits.max_input_size, MB, INT64_MAX,
     .summary = "A client with more unprocessed input than this is disconnected."},
    {0},
};
