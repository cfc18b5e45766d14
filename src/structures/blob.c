#include "structures/blob.h"

#include <stdatomic.h>

#include "base/macros.h"
#include "memory/memory.h"
#include "sync/mutex.h"

enum { PAGE = 1024 };

/* What each kind of holder adds to the count. */
enum { SHARE = 1, OWNER = 1 << 29, TWIN = 1 << 30 };

struct blob {
    size_t size;
    struct preimage *preimage; /* Valid in a twin, and in a blob that has one. */
    atomic_uint holders;       /* Zero in a twin. */
    char bytes[];
};

/* The old contents of the pages that have changed since the twin was made. */
struct preimage {
    struct blob *original;
    size_t size, aside_bytes;
    size_t read_until; /* Where the reader has got to. */
    char **pages;      /* Copies of changed pages, by number. NULL until the first. */
};

/* Guards every preimage, moving a blob that has a twin, and freeing a twin. */
static struct mutex mutex = MUTEX(RANK_BLOB_TWINS);

static size_t block_size(size_t size) {
    return MAX(offsetof(struct blob, bytes) + size, sizeof(struct blob));
}
static size_t pages_in(size_t size) { return (size + PAGE - 1) / PAGE; }
static bool is_twin(const struct blob *blob) { return blob->holders == 0; }
static bool has_twin(const struct blob *blob) { return blob->holders & TWIN; }
static bool is_shared(const struct blob *blob) { return blob->holders % OWNER; }

static struct blob *try_create(size_t size, struct slice start) {
    struct blob *blob = memory_try_resize(NULL, block_size(size));
    if (!blob) return NULL;
    blob->size = size;
    atomic_init(&blob->holders, OWNER);
    memcpy(blob->bytes, start.data, MIN(start.size, size));
    return blob;
}

struct blob *blob_create(struct slice bytes) {
    struct blob *blob = try_create(bytes.size, bytes);
    REQUIRE(blob);
    return blob;
}

size_t blob_size(const struct blob *blob) { return blob->size; }
struct slice blob_slice(const struct blob *blob) {
    return (struct slice){blob->bytes, blob->size};
}
size_t blob_memory(const struct blob *blob) { return memory_size(blob); }

struct blob *blob_compact(struct blob *blob) {
    return blob->holders == OWNER ? memory_compact(blob) : blob;
}

/* Holding */

/* Returns whether that was the last holder. */
static bool drop(struct blob *blob, unsigned holder) {
    return atomic_fetch_sub(&blob->holders, holder) == holder;
}

static void free_orphan(struct blob *blob) {
    memory_exempt(-(int64_t)memory_size(blob));
    memory_free(blob);
}

static void let_go(struct blob *blob, unsigned holder) {
    if (drop(blob, holder)) free_orphan(blob);
}

struct blob *blob_share(struct blob *blob) {
    blob->holders += SHARE;
    return blob;
}

void blob_unshare(struct blob *share) { let_go(share, SHARE); }
bool blob_is_orphan(const struct blob *share) { return !(share->holders & OWNER); }

struct blob *blob_twin(struct blob *blob) {
    REQUIRE(!has_twin(blob));
    blob->preimage = NEW(struct preimage, .original = blob, .size = blob->size);
    blob->holders += TWIN;
    return NEW(struct blob, .size = blob->size, .preimage = blob->preimage);
}

static void free_twin(struct blob *twin) {
    struct preimage *preimage = twin->preimage;
    mutex_lock(&mutex);
    bool is_last = drop(preimage->original, TWIN);
    mutex_unlock(&mutex);
    if (is_last) free_orphan(preimage->original);
    for (size_t i = 0; preimage->pages && i < pages_in(preimage->size); i++)
        memory_free(preimage->pages[i]);
    memory_free(preimage->pages);
    memory_exempt_share(&preimage->aside_bytes, 0);
    memory_free(preimage);
    memory_free(twin);
}

void blob_free(struct blob *blob) {
    if (!blob || LIKELY(blob->holders == OWNER)) {
        memory_free(blob);
    } else if (is_twin(blob)) {
        free_twin(blob);
    } else {
        memory_exempt((int64_t)memory_size(blob));
        let_go(blob, OWNER);
    }
}

/* Editing */

/* If the blob has a twin, locks the mutex and returns the preimage. Otherwise returns NULL. */
static struct preimage *lock_preimage(const struct blob *blob) {
    if (LIKELY(!has_twin(blob))) return NULL;
    mutex_lock(&mutex);
    if (has_twin(blob)) return blob->preimage;
    mutex_unlock(&mutex);
    return NULL;
}

static void set_aside(struct preimage *preimage, size_t from, size_t to) {
    ASSERT(mutex_is_held(&mutex));
    from = MAX(from, preimage->read_until);
    to = MIN(to, preimage->size);
    if (from >= to) return;
    if (!preimage->pages)
        preimage->pages = memory_alloc_zeroed(pages_in(preimage->size) * sizeof(char *));
    size_t bytes = preimage->aside_bytes;
    for (size_t at = from - from % PAGE; at < to; at += PAGE) {
        char **page = &preimage->pages[at / PAGE];
        if (*page) continue;
        *page = memory_copy(preimage->original->bytes + at, MIN(preimage->size - at, PAGE));
        bytes += PAGE;
    }
    memory_exempt_share(&preimage->aside_bytes, bytes);
}

static bool move_to_copy(struct blob **handle, size_t size) {
    struct blob *copy = try_create(size, *handle ? blob_slice(*handle) : S(""));
    if (!copy) return false;
    blob_free(*handle);
    *handle = copy;
    return true;
}

char *blob_edit(struct blob **handle, size_t offset, size_t size) {
    if (UNLIKELY(is_shared(*handle))) REQUIRE(move_to_copy(handle, (*handle)->size));
    struct preimage *preimage = lock_preimage(*handle);
    if (preimage) {
        set_aside(preimage, offset, offset + size);
        mutex_unlock(&mutex);
    }
    return (*handle)->bytes;
}

static bool resize_block(struct blob **handle, size_t size) {
    struct blob *blob = *handle;
    size_t needed = block_size(size), capacity = memory_size(blob);
    if (needed > capacity || needed < capacity / 2) {
        /* Growing by at least an eighth keeps a run of appends linear. */
        size_t wanted = needed > capacity ? MAX(needed, capacity + capacity / 8) : needed;
        blob = memory_try_resize(blob, wanted);
        if (!blob) return false;
    }
    blob->size = size;
    *handle = blob;
    return true;
}

bool blob_resize(struct blob **handle, size_t size) {
    if (!*handle || UNLIKELY(is_shared(*handle))) return move_to_copy(handle, size);
    struct preimage *preimage = lock_preimage(*handle);
    if (!preimage) return resize_block(handle, size);
    set_aside(preimage, size, (*handle)->size);
    bool is_resized = resize_block(handle, size);
    preimage->original = *handle;
    mutex_unlock(&mutex);
    return is_resized;
}

/* Reading */

struct slice blob_piece(const struct blob *blob, size_t offset, char scratch[BLOB_PIECE_SIZE]) {
    size_t size = MIN(blob->size - offset, BLOB_PIECE_SIZE);
    if (!is_twin(blob)) return (struct slice){blob->bytes + offset, size};
    const struct preimage *preimage = blob->preimage;
    mutex_lock(&mutex);
    for (size_t done = 0; done < size; done += PAGE) {
        const char *page = preimage->pages ? preimage->pages[(offset + done) / PAGE] : NULL;
        memcpy(scratch + done, page ? page : preimage->original->bytes + offset + done,
               MIN(size - done, PAGE));
    }
    mutex_unlock(&mutex);
    return (struct slice){scratch, size};
}

void blob_mark_read(const struct blob *blob, size_t offset) {
    if (!is_twin(blob)) return;
    struct preimage *preimage = blob->preimage;
    mutex_lock(&mutex);
    for (; preimage->read_until < MIN(offset, preimage->size); preimage->read_until += PAGE) {
        char **page = preimage->pages ? &preimage->pages[preimage->read_until / PAGE] : NULL;
        if (!page || !*page) continue;
        memory_free(*page);
        *page = NULL;
        memory_exempt_share(&preimage->aside_bytes, preimage->aside_bytes - PAGE);
    }
    mutex_unlock(&mutex);
}
