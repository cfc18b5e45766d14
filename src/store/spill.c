#include "store/spill.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

enum { MEMORY_LIMIT = 4 * 1024 * 1024, COPY_SIZE = 256 * 1024, NO_INDEX = -1 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct rdb_out waiting;
static int selected = NO_INDEX; /* At the end of `waiting`. */
static size_t exempt_bytes;
static FILE *file;
static int failure;

static FILE *open_nameless_file(void) {
    char name[] = "temp-spill-XXXXXX";
    int fd = mkstemp(name);
    if (fd < 0) return NULL;
    unlink(name);
    return fdopen(fd, "w+");
}

static void forget_waiting(void) {
    waiting.bytes.size = 0;
    selected = NO_INDEX;
}

static void move_to_file(void) {
    if (!file && !failure) file = open_nameless_file();
    if (!failure && (!file || fwrite(waiting.bytes.data, waiting.bytes.size, 1, file) != 1))
        failure = errno;
    forget_waiting();
}

void spill_add(const struct rdb_key *record, int index) {
    pthread_mutex_lock(&mutex);
    if (selected != index) rdb_write_select(&waiting, selected = index);
    rdb_write_key(&waiting, record);
    memory_exempt_share(&exempt_bytes, waiting.bytes.capacity);
    if (waiting.bytes.size > MEMORY_LIMIT) move_to_file();
    pthread_mutex_unlock(&mutex);
}

bool spill_take(struct rdb_out *out) {
    pthread_mutex_lock(&mutex);
    bool any = waiting.bytes.size > 0;
    buffer_append(&out->bytes, buffer_slice(&waiting.bytes));
    out->version = MAX(out->version, waiting.version);
    forget_waiting();
    pthread_mutex_unlock(&mutex);
    return any;
}

static int copy_file(struct rdb_out *out) {
    if (fseek(file, 0, SEEK_SET) != 0) return errno; /* It also flushes. */
    for (size_t size; (size = fread(buffer_reserve(&out->bytes, COPY_SIZE), 1, COPY_SIZE, file));) {
        out->bytes.size += size;
        out->drain(out);
    }
    return ferror(file) ? errno : 0;
}

int spill_finish(struct rdb_out *out) {
    spill_take(out);
    int result = failure || !file ? failure : copy_file(out);
    if (file) fclose(file);
    buffer_free(&waiting.bytes);
    memory_exempt_share(&exempt_bytes, 0);
    waiting.version = failure = 0;
    file = NULL;
    return result;
}
