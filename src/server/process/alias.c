#include "server/process/alias.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/hashing.h"
#include "base/version.h"
#include "memory/memory.h"
#include "server/process/process.h"
#include "settings/settings.h"

static const struct peer {
    const char *prefix, *product, *version, *pid_path;
} redis = {"redis", "Redis", REDIS_COMPATIBLE_VERSION, "/var/run/redis.pid"},
  valkey = {"valkey", "Valkey", VALKEY_COMPATIBLE_VERSION, "/var/run/valkey.pid"};

static const struct peer *peer; /* NULL under any other name. */

void alias_adopt(const char *program_path) {
    const char *name = basename(program_path);
    if (slice_starts_with(slice_of(name), slice_of(redis.prefix))) peer = &redis;
    if (slice_starts_with(slice_of(name), slice_of(valkey.prefix))) peer = &valkey;
    if (!peer) return;
    if (strstr(name, "-sentinel")) process_fail("%s: there is no Sentinel mode", name);
    if (strstr(name, "-check-")) process_fail("%s: use cinnabar-check to check files", name);
    setting_parse(settings_find(S("syslog-ident")), slice_of(peer->prefix));
}

uint64_t alias_build_id(void) { return hash_unseeded(S(CINNABAR_VERSION " " __VERSION__)); }

void alias_print_version(void) {
    if (!peer) {
        puts("Cinnabar server v=" CINNABAR_VERSION " redis=" REDIS_COMPATIBLE_VERSION);
        return;
    }
    /* Zeros are the sha of a Redis that was built outside its repository. */
    printf("%s server v=%s sha=00000000:0 malloc=%s bits=%zu build=%016" PRIx64 "\n", peer->product,
           peer->version, memory_allocator_name(), sizeof(void *) * CHAR_BIT, alias_build_id());
}

const char *alias_pid_path(void) { return (peer ? peer : &redis)->pid_path; }
bool alias_is_valkey(void) { return peer == &valkey; }
