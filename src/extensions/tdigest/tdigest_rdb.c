/* T-digests in RedisBloom's layout: compression, minimum, maximum, capacity, the numbers of merged
 * and unmerged centroids, compressions, their two weights, every mean, and every weight.
 *
 * Redis compresses a digest before saving it, so its files have no unmerged centroids. Here that
 * would part a replica from its master. So all are saved as they are, in order, and called merged.
 */
#include "extensions/tdigest/tdigest_type.h"
#include "formats/rdb/rdb_module.h"
#include "memory/vector.h"

static void put(struct rdb_out *out, const struct rdb_key *key, const struct slice *name) {
    const struct tdigest *digest = (const struct tdigest *)&key->value;
    const struct tdigest_header *header = tdigest_header(digest);
    struct buffer copy = {0};
    size_t count = tdigest_copy_sorted(digest, &copy);
    const struct centroid *centroids = (const struct centroid *)copy.data;

    rdb_put_module_start(out, key, name);
    rdb_put_module_double(out, (double)header->compression);
    rdb_put_module_double(out, header->min);
    rdb_put_module_double(out, header->max);
    rdb_put_module_unsigned(out, tdigest_capacity(header->compression));
    rdb_put_module_unsigned(out, count);
    rdb_put_module_unsigned(out, 0);
    rdb_put_module_unsigned(out, header->compressions);
    rdb_put_module_double(out, header->weight);
    rdb_put_module_double(out, 0);
    for (size_t i = 0; i < count; i++) rdb_put_module_double(out, centroids[i].mean);
    for (size_t i = 0; i < count; i++) rdb_put_module_double(out, centroids[i].weight);
    rdb_put_module_end(out);
    buffer_free(&copy);
}

static bool check(struct rdb_in *in, bool condition) {
    return rdb_check(in, condition, "a t-digest is corrupt");
}

static uint64_t get_compression(struct rdb_in *in) {
    double number = rdb_get_module_double(in);
    bool is_valid = number >= 1 && number <= TDIGEST_MAX_COMPRESSION && number == floor(number);
    return check(in, is_valid) ? (uint64_t)number : 0;
}

/* The capacity follows from the compression, and the weights from the centroids. */
static void get(struct rdb_in *in, enum rdb_code code, struct rdb_key *key) {
    struct tdigest_header header = {.compression = get_compression(in)};
    header.min = rdb_get_module_double(in);
    header.max = rdb_get_module_double(in);
    rdb_get_module_unsigned(in);
    uint64_t count = rdb_get_module_unsigned(in);
    check(in, !__builtin_add_overflow(count, rdb_get_module_unsigned(in), &count));
    header.compressions = rdb_get_module_unsigned(in);
    rdb_get_module_double(in);
    rdb_get_module_double(in);

    VECTOR(struct centroid) centroids = {0};
    while (centroids.count < count && rdb_ok(in))
        VECTOR_PUSH(&centroids, (struct centroid){rdb_get_module_double(in)});
    for (size_t i = 0; i < centroids.count; i++)
        centroids.items[i].weight = rdb_get_module_double(in);
    rdb_get_module_end(in);
    check(in, rdb_ok(in) && tdigest_load((struct tdigest *)&key->value, header, centroids.items,
                                         centroids.count));
    VECTOR_FREE(&centroids);
}

const struct rdb_codec tdigest_codec = {RDB_CODE_BIT(RDB_MODULE), .module_version = 0, put, get};
