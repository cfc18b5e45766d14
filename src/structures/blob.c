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
    struct past *past;   /* Valid in a twin, and in a blob that has one. */
    atomic_uint holders; /* Zero in a twin. */
    char bytes[];
};

/* What an original held when its twin was made. */
struct past {
    struct blob *original;
    size_t size, aside_bytes;
    size_t passed; /* Where the reader has got to. */
    char **pages;  /* Those that have been set aside, by number. NULL until the first. */
};

/* A leaf lock over every past, over moving a blob that has a twin, and over ending a twin. */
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
    blob->past = NEW(struct past, .original = blob, .size = blob->size);
    blob->holders += TWIN;
    return NEW(struct blob, .size = blob->size, .past = blob->past);
}

static void free_twin(struct blob *twin) {
    struct past *past = twin->past;
    mutex_lock(&mutex);
    bool is_last = drop(past->original, TWIN);
    mutex_unlock(&mutex);
    if (is_last) free_orphan(past->original);
    for (size_t i = 0; past->pages && i < pages_in(past->size); i++) memory_free(past->pages[i]);
    memory_free(past->pages);
    memory_exempt_share(&past->aside_bytes, 0);
    memory_free(past);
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

/* Locks the mutex and returns the past, unless there is no twin. */
static struct past *lock_past(const struct blob *blob) {
    if (LIKELY(!has_twin(blob))) return NULL;
    mutex_lock(&mutex);
    if (has_twin(blob)) return blob->past;
    mutex_unlock(&mutex);
    return NULL;
}

static void set_aside(struct past *past, size_t from, size_t to) {
    from = MAX(from, past->passed);
    to = MIN(to, past->size);
    if (from >= to) return;
    if (!past->pages) past->pages = memory_alloc_zeroed(pages_in(past->size) * sizeof(char *));
    size_t bytes = past->aside_bytes;
    for (size_t at = from - from % PAGE; at < to; at += PAGE) {
        char **page = &past->pages[at / PAGE];
        if (*page) continue;
        *page = memory_copy(past->original->bytes + at, MIN(past->size - at, PAGE));
        bytes += PAGE;
    }
    memory_exempt_share(&past->aside_bytes, bytes);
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
    struct past *past = lock_past(*handle);
    if (past) {
        set_aside(past, offset, offset + size);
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
    struct past *past = lock_past(*handle);
    if (!past) return resize_block(handle, size);
    set_aside(past, size, (*handle)->size);
    bool is_resized = resize_block(handle, size);
    past->original = *handle;
    mutex_unlock(&mutex);
    return is_resized;
}

/* Reading */

struct slice blob_piece(const struct blob *blob, size_t offset, char scratch[BLOB_PIECE_SIZE]) {
    size_t size = MIN(blob->size - offset, BLOB_PIECE_SIZE);
    if (!is_twin(blob)) return (struct slice){blob->bytes + offset, size};
    const struct past *past = blob->past;
    mutex_lock(&mutex);
    for (size_t done = 0; done < size; done += PAGE) {
        const char *page = past->pages ? past->pages[(offset + done) / PAGE] : NULL;
        memcpy(scratch + done, page ? page : past->original->bytes + offset + done,
               MIN(size - done, PAGE));
    }
    mutex_unlock(&mutex);
    return (struct slice){scratch, size};
}

void blob_pass(const struct blob *blob, size_t offset) {
    if (!is_twin(blob)) return;
    struct past *past = blob->past;
    mutex_lock(&mutex);
    for (; past->passed < MIN(offset, past->size); past->passed += PAGE) {
        char **page = past->pages ? &past->pages[past->passed / PAGE] : NULL;
        if (!page || !*page) continue;
        memory_free(*page);
        *page = NULL;
        memory_exempt_share(&past->aside_bytes, past->aside_bytes - PAGE);
    }
    mutex_unlock(&mutex);
}
