/* A description is little-endian, with these sizes in bytes:
 *
 *     items 8 | buckets 8 | deletes 8 | layers 8 | bucket size 2 | kicks 2 | growth 2 */
#include "extensions/cuckoo/cuckoo_chunks.h"

#include "structures/blob.h"

void cuckoo_describe(const struct cuckoo *cuckoo, struct buffer *description) {
    struct cuckoo_header header = cuckoo_header(cuckoo);
    description_put(description, 8, header.items);
    description_put(description, 8, header.bucket_count);
    description_put(description, 8, header.deletes);
    description_put(description, 8, header.layer_count);
    description_put(description, 2, header.bucket_size);
    description_put(description, 2, header.max_kicks);
    description_put(description, 2, header.growth);
}

bool cuckoo_from_description(struct cuckoo *cuckoo, struct slice description, size_t max_size) {
    if (description.size != CUCKOO_DESCRIPTION_SIZE) return false;
    struct cuckoo_header header = {.items = description_take(&description, 8)};
    header.bucket_count = description_take(&description, 8);
    header.deletes = description_take(&description, 8);
    header.layer_count = description_take(&description, 8);
    header.bucket_size = description_take(&description, 2);
    header.max_kicks = description_take(&description, 2);
    header.growth = description_take(&description, 2);

    bool is_made = cuckoo_size_for(header) <= max_size && cuckoo_load_header(cuckoo, header);
    for (size_t i = 0; is_made && i < header.layer_count; i++)
        is_made = cuckoo_load_layer(cuckoo, (struct slice){0});
    if (!is_made) cuckoo_free(cuckoo);
    return is_made;
}

static struct slice slots_of(const void *cuckoo, size_t index) {
    return blob_slice(cuckoo_layer(cuckoo, index));
}

static struct layers layers_of(const struct cuckoo *cuckoo) {
    return (struct layers){cuckoo, cuckoo_header(cuckoo).layer_count, slots_of};
}

struct slice cuckoo_chunk_after(const struct cuckoo *cuckoo, int64_t cursor) {
    return chunk_after(layers_of(cuckoo), cursor);
}

bool cuckoo_put_chunk(struct cuckoo *cuckoo, int64_t cursor, struct slice chunk) {
    struct chunk_place place = chunk_place_of(layers_of(cuckoo), cursor, chunk.size);
    if (place.fit == CHUNK_FITS) cuckoo_overwrite(cuckoo, place.layer, place.offset, chunk);
    return place.fit == CHUNK_FITS;
}
