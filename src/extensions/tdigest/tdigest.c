/* The centroids lie in one blob: | sorted | tail |. New ones join the tail, which is sorted in once
 * it is a sixteenth of the whole. So an add moves a few dozen centroids, amortised, and a reader
 * has little to sort. */
#include "extensions/tdigest/tdigest.h"

#include <float.h>
#include <stdatomic.h>

#include "extensions/sketch/blobs.h"
#include "memory/memory.h"

enum {
    SHORT_TAIL = 40,
    TAIL_PARTS = 16,
    CHEAP_TO_COMPRESS = 1024, /* Centroids. */
};

struct tdigest_body {
    struct blob *centroids; /* It may have room for more. */
    size_t count, sorted_count;
    struct tdigest_header header;
    struct tdigest_stamp stamp;
};

static struct tdigest_stamp new_stamp(void) {
    static _Atomic uint64_t last_id;
    return (struct tdigest_stamp){++last_id};
}

static struct centroid *edit_centroids(struct tdigest_body *body, size_t first, size_t count) {
    size_t size = sizeof(struct centroid);
    return (struct centroid *)blob_edit(&body->centroids, first * size, count * size);
}

static bool is_compression(uint64_t number) {
    return number >= 1 && number <= TDIGEST_MAX_COMPRESSION;
}

static struct tdigest_body empty_body(uint64_t compression) {
    return (struct tdigest_body){blob_create(S("")), .header = {compression, DBL_MAX, -DBL_MAX},
                                 .stamp = new_stamp()};
}

bool tdigest_create(struct tdigest *digest, uint64_t compression, size_t max_size) {
    if (!is_compression(compression) ||
        tdigest_capacity(compression) > max_size / sizeof(struct centroid))
        return false;
    digest->body = memory_alloc(sizeof *digest->body);
    *digest->body = empty_body(compression);
    return true;
}

void tdigest_free(struct tdigest *digest) {
    if (digest->body) blob_free(digest->body->centroids);
    memory_free(digest->body);
    digest->body = NULL;
}

void tdigest_reset(struct tdigest *digest) {
    blob_free(digest->body->centroids);
    *digest->body = empty_body(digest->body->header.compression);
}

const struct tdigest_header *tdigest_header(const struct tdigest *digest) {
    return &digest->body->header;
}

size_t tdigest_count(const struct tdigest *digest) { return digest->body->count; }
struct tdigest_stamp tdigest_stamp(const struct tdigest *digest) {
    return digest->body->stamp;
}

size_t tdigest_memory(const struct tdigest *digest) {
    return memory_size(digest->body) + blob_memory(digest->body->centroids);
}

/* Adding */

static void sort(struct tdigest_body *body) {
    centroids_sort(edit_centroids(body, 0, body->count), body->count, body->sorted_count);
    body->sorted_count = body->count;
}

/* Leaving half of the capacity free keeps compressions rare. */
static size_t compress_sorted(const struct tdigest_body *body, struct centroid *centroids) {
    const struct tdigest_header *header = &body->header;
    return centroids_compress(centroids, body->count, header->weight, (double)header->compression,
                              tdigest_capacity(header->compression) / 2);
}

static void compress(struct tdigest_body *body) {
    sort(body);
    body->count = compress_sorted(body, edit_centroids(body, 0, body->count));
    body->header.merged_count = body->sorted_count = body->count;
    body->header.merged_weight = body->header.weight;
    body->header.compressions++;
}

static void make_room(struct tdigest_body *body) {
    size_t capacity = tdigest_capacity(body->header.compression), count = body->count;
    if (count >= capacity - 1)
        compress(body);
    else if (count - body->sorted_count >= MAX(SHORT_TAIL, count / TAIL_PARTS))
        sort(body);
    if (body->count < blob_size(body->centroids) / sizeof(struct centroid)) return;
    size_t room = MIN(body->count + body->count / 2 + 4, capacity);
    REQUIRE(blob_resize(&body->centroids, room * sizeof(struct centroid)));
}

static void widen(struct tdigest_header *header, double min, double max) {
    header->min = MIN(header->min, min);
    header->max = MAX(header->max, max);
}

static void add_centroid(struct tdigest_body *body, struct centroid centroid) {
    ASSERT(isfinite(centroid.mean) && centroid.weight <= TDIGEST_MAX_WEIGHT - body->header.weight);
    make_room(body);
    edit_centroids(body, body->count, 1)[body->count] = centroid;
    body->count++;
    body->header.weight += centroid.weight;
    widen(&body->header, centroid.mean, centroid.mean);
    body->stamp.version++;
}

void tdigest_add(struct tdigest *digest, double value) {
    add_centroid(digest->body, (struct centroid){value, 1});
}

/* Redis compresses before each source. For many small ones, that would be quadratic. */
void tdigest_merge(struct tdigest *digest, const struct tdigest *source) {
    struct tdigest_body *body = digest->body;
    ASSERT(body != source->body);
    struct buffer copy = {0};
    size_t count = tdigest_copy_compressed(source, &copy);
    if (body->count > body->header.merged_count && body->count <= CHEAP_TO_COMPRESS + 4 * count)
        compress(body);
    for (size_t i = 0; i < count; i++) add_centroid(body, ((struct centroid *)copy.data)[i]);
    widen(&body->header, source->body->header.min, source->body->header.max);
    body->stamp.version++;
    buffer_free(&copy);
}

/* Reading and loading */

size_t tdigest_copy_sorted(const struct tdigest *digest, struct buffer *out) {
    const struct tdigest_body *body = digest->body;
    blob_gather(body->centroids, body->count * sizeof(struct centroid), out);
    centroids_sort((struct centroid *)out->data, body->count, body->sorted_count);
    return body->count;
}

size_t tdigest_copy_compressed(const struct tdigest *digest, struct buffer *out) {
    tdigest_copy_sorted(digest, out);
    return compress_sorted(digest->body, (struct centroid *)out->data);
}

static bool add_up(struct tdigest_header *header, const struct centroid *centroids, size_t count) {
    for (const struct centroid *next = centroids; next < centroids + count; next++) {
        bool is_weight = next->weight >= 1 && next->weight == floor(next->weight) &&
                         next->weight <= TDIGEST_MAX_WEIGHT - header->weight;
        if (!is_weight || !isfinite(next->mean)) return false;
        header->weight += next->weight;
        widen(header, next->mean, next->mean);
    }
    return true;
}

bool tdigest_load(struct tdigest *digest, struct tdigest_header header,
                  const struct centroid *centroids, size_t count) {
    struct tdigest_header loaded = {header.compression, DBL_MAX, -DBL_MAX,
                                    .compressions = header.compressions, .merged_count = count};
    if (!is_compression(header.compression) || count > tdigest_capacity(header.compression) ||
        !add_up(&loaded, centroids, count))
        return false;
    if (count && !(isfinite(header.min) && isfinite(header.max))) return false;
    if (count) widen(&loaded, header.min, header.max);
    loaded.merged_weight = loaded.weight;

    struct blob *blob =
        blob_try_create((struct slice){(char *)centroids, count * sizeof *centroids});
    if (!blob) return false;
    digest->body = NEW(struct tdigest_body, blob, count, .header = loaded, .stamp = new_stamp());
    sort(digest->body);
    return true;
}

/* As a value */

static const struct tdigest_body *body_of(union value value) { return value.body; }

static const char *op_encoding(union value value) { return "raw"; }
static void op_free(union value value) { tdigest_free(&(struct tdigest){value.body}); }
static size_t op_length(union value value) { return body_of(value)->count; }
static size_t op_memory(union value value) { return tdigest_memory(&(struct tdigest){value.body}); }
static size_t op_blocks(union value value) { return 2 + blocks_in_bytes(op_memory(value)); }

static union value op_copy(union value value) {
    struct tdigest_body *copy = memory_copy(value.body, sizeof *copy);
    copy->centroids = blob_copy(copy->centroids);
    copy->stamp = new_stamp();
    return (union value){copy};
}

static union value op_twin(union value value) {
    struct tdigest_body *twin = memory_copy(value.body, sizeof *twin);
    twin->centroids = blob_twin(twin->centroids);
    return (union value){twin};
}

static bool op_compact(union value *value, struct value_cursor *cursor) {
    struct tdigest_body *body = value->body = memory_compact(value->body);
    body->centroids = blob_compact(body->centroids);
    return false;
}

const struct value_ops tdigest_ops = {
    .name = "TDIS-TYPE",
    .encoding = op_encoding,
    .free = op_free,
    .copy = op_copy,
    .length = op_length,
    .blocks = op_blocks,
    .memory = op_memory,
    .twin = op_twin,
    .compact = op_compact,
};
