#include "cluster/migration/slot_writes.h"

#include <errno.h>
#include <unistd.h>

#include "engine/request/plan.h"
#include "formats/resp/resp.h"
#include "os/files.h"
#include "store/changelog/journal.h"
#include "sync/mutex.h"
#include "text/number.h"

enum {
    SPILLED_BYTES = 8 * 1024 * 1024,
    MOST_BYTES = 1024 * 1024 * 1024,
    PIECE_BYTES = 1024 * 1024
};

/* The journal's, while it gives units. */
static const struct slot_set *wanted;
static struct shard_set wanted_shards;
static slice_vector words;
static struct plan plan;
static int selected;

static struct mutex mutex = MUTEX(RANK_LEAF);
static struct buffer recent;
static size_t exempt_bytes;

/* The exporter's. It holds what came before `recent`. */
static int file = -1;
static bool has_no_disk;
static atomic_size_t file_size, file_taken;

/* Collecting */

/* In cluster mode all the keys of one command are in one slot. */
static bool is_wanted(void) {
    struct request request = {words.items, words.count};
    request_set_command(&request, registry_resolve_logged(words.items, words.count));
    if (request_has_lone_key(&request)) return slot_set_has(wanted, request.lone_key.slot);
    if (!request.command || !command_arity_allows(request.command, request.count)) return false;
    plan_make(&plan, &request);
    return plan.keys.count && slot_set_has(wanted, plan.keys.items[0].key.slot);
}

/* The target shows nothing until it has everything, so a unit needs no MULTI. */
static void add_unit(const struct effect_unit *unit) {
    struct resp_parser parser = {.max_bulk_size = INT64_MAX / 2};
    int64_t db_id = unit->first_db_id;
    for (struct slice rest = unit->commands; rest.size;) {
        struct slice frame = rest;
        words.count = 0;
        REQUIRE(resp_parse(&parser, &rest, &words, NULL) == RESP_COMPLETE);
        if (slice_equal(words.items[0], S("SELECT"))) number_parse_int(words.items[1], &db_id);
        if (!is_wanted()) continue;
        if (selected != db_id)
            resp_write_command(&recent,
                               (struct slice[]){S("SELECT"), INT_SLICE(selected = (int)db_id)}, 2);
        buffer_append(&recent, slice_head(frame, frame.size - rest.size));
    }
}

static bool may_be_wanted(const struct effect_unit *unit) {
    for (size_t i = 0; i < unit->shard_count; i++)
        if (shard_set_has(&wanted_shards, unit->shards[i])) return true;
    return false;
}

static void add_units(const struct effect_unit *units, size_t count) {
    mutex_lock(&mutex);
    for (size_t i = 0; i < count; i++)
        if (may_be_wanted(&units[i])) add_unit(&units[i]);
    memory_exempt_share(&exempt_bytes, recent.capacity);
    mutex_unlock(&mutex);
}

static struct effect_sink sink = {STREAM_FOR_REPLICAS, add_units};

void slot_writes_start(const struct slot_set *slots) {
    wanted = slots;
    wanted_shards = (struct shard_set){0};
    EACH_SLOT_IN (slot, slots) shard_set_add(&wanted_shards, shard_of_slot(slot));
    selected = -1;
    effect_sink_attach(&sink, true);
}

/* Taking */

static struct buffer take_recent(void) {
    mutex_lock(&mutex);
    struct buffer taken = recent;
    recent = (struct buffer){0};
    memory_exempt_share(&exempt_bytes, 0);
    mutex_unlock(&mutex);
    return taken;
}

static void put_back(struct buffer earlier) {
    mutex_lock(&mutex);
    buffer_append(&earlier, buffer_slice(&recent));
    buffer_free(&recent);
    recent = earlier;
    memory_exempt_share(&exempt_bytes, recent.capacity);
    mutex_unlock(&mutex);
}

size_t slot_writes_memory(void) {
    mutex_lock(&mutex);
    size_t bytes = recent.size;
    mutex_unlock(&mutex);
    return bytes;
}

size_t slot_writes_waiting(void) {
    size_t taken = file_taken, size = file_size;
    return slot_writes_memory() + size - MIN(taken, size);
}

bool slot_writes_spill(void) {
    if (has_no_disk || slot_writes_memory() < SPILLED_BYTES)
        return slot_writes_memory() < MOST_BYTES;
    struct buffer bytes = take_recent();
    if (file < 0) file = files_open_nameless();
    has_no_disk = file < 0 || files_write_all(file, buffer_slice(&bytes)) != 0;
    if (has_no_disk) {
        put_back(bytes);
        return true;
    }
    file_size += bytes.size;
    buffer_free(&bytes);
    return true;
}

int slot_writes_take(struct buffer *piece) {
    buffer_free(piece);
    size_t size = MIN(file_size - file_taken, PIECE_BYTES);
    if (size == 0) {
        *piece = take_recent();
        return 0;
    }
    ssize_t got = pread(file, buffer_reserve(piece, size), size, (off_t)file_taken);
    if (got <= 0) return got < 0 ? errno : EIO;
    file_taken += piece->size = (size_t)got;
    return 0;
}

void slot_writes_stop(void) {
    effect_sink_attach(&sink, false);
    struct buffer rest = take_recent();
    buffer_free(&rest);
    VECTOR_FREE(&words);
    plan_free(&plan);
    if (file >= 0) close(file);
    file = -1;
    file_size = file_taken = 0;
    has_no_disk = false;
}
