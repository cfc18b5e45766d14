#include "scripting/scripts.h"

#include "scripting/run/flags.h"
#include "store/keyspace/lock_rules.h"
#include "store/optimistic.h"
#include "structures/tables/map.h"
#include "sync/mutex.h"

enum { MAX_UNPINNED = 500, HEAP_PARTS = 8 }; /* Their text may take 1/8 of lua-memory-limit. */

static struct interpreters interpreters;
static size_t cached_count, cached_bytes;
static int64_t evictions;

static struct map by_text, by_digest;              /* The second holds pointers into the first. */
static struct link unpinned = LINK_LIST(unpinned); /* The least recently used comes first. */
static size_t unpinned_count, unpinned_bytes;
static uint64_t additions;
static struct mutex recency_mutex = MUTEX(RANK_LEAF); /* Over `unpinned`, while scripts run. */

static enum status parse_options(const slice_vector *words, unsigned *flags, struct reply *reply) {
    if (!slice_equal(words->items[0], S("#!lua")))
        return reply_error(reply, "ERR Unexpected engine in script shebang: %.*s",
                           SLICE_ARGS(words->items[0]));
    for (size_t i = 1; i < words->count; i++) {
        struct slice option = words->items[i];
        if (!slice_starts_with(option, S("flags=")))
            return reply_error(reply, "ERR Unknown lua shebang option: %.*s", SLICE_ARGS(option));
        struct slice names = slice_skip(option, strlen("flags="));
        for (bool has_more = names.size; has_more;) {
            has_more = memchr(names.data, ',', names.size);
            struct slice name = slice_split(&names, ',');
            if (!script_flag_named(name))
                return reply_error(reply, "ERR Unexpected flag in script shebang: %.*s",
                                   SLICE_ARGS(name));
            *flags |= script_flag_named(name);
        }
    }
    return STATUS_OK;
}

static enum status take_flags(struct slice *code, unsigned *flags, struct reply *reply) {
    struct words words = {0};
    enum status status = STATUS_OK;
    switch (shebang_take(code, &words)) {
    case SHEBANG_MISSING: *flags = SCRIPT_UNDECLARED; break;
    case SHEBANG_UNENDED: status = reply_error(reply, "ERR Invalid script shebang"); break;
    case SHEBANG_BADLY_QUOTED:
        status = reply_error(reply, "ERR Invalid engine in script shebang");
        break;
    case SHEBANG_FOUND: status = parse_options(&words.list, flags, reply);
    }
    words_free(&words);
    return status;
}

static size_t size_of(const struct script *script) {
    return map_key(script).size + sizeof *script + DIGEST_SIZE + sizeof script;
}

static void pin(struct script *script) {
    if (!link_is_listed(&script->recency)) return;
    unpinned_count--;
    unpinned_bytes -= size_of(script);
    link_remove(&script->recency);
}

static bool has_too_many(void) {
    return unpinned_count > MAX_UNPINNED ||
           (unpinned_count > 1 && unpinned_bytes > vm_memory_limit() / HEAP_PARTS);
}

static void evict_oldest(void) {
    struct script *script = CONTAINER_OF(unpinned.next, struct script, recency);
    pin(script);
    cached_count--;
    cached_bytes -= size_of(script);
    evictions++;
    interpreters_forget(&interpreters, script);
    void *pointer = map_get(&by_digest, (struct slice){script->digest, DIGEST_SIZE});
    if (pointer) map_remove(&by_digest, pointer);
    map_remove(&by_text, script);
}

unsigned scripts_flags_of(struct slice text) {
    struct reply unwanted = {0};
    unsigned flags = 0;
    take_flags(&text, &flags, &unwanted);
    buffer_free(&unwanted.bytes);
    return flags;
}

static bool compile(struct interpreter *interpreter, struct slice source, struct reply *reply) {
    return runner_compile(interpreter, source, "@user_script",
                          "ERR Error compiling script (new function)", reply);
}

static struct script *add(struct slice text, struct reply *reply) {
    struct interpreter *interpreter = interpreters_main(&interpreters);
    struct slice source = text;
    unsigned flags = 0;
    if (take_flags(&source, &flags, reply) != STATUS_OK || !compile(interpreter, source, reply))
        return NULL;

    struct script *script = map_add(&by_text, text, sizeof *script);
    *script = (struct script){slice_skip(map_key(script), text.size - source.size), flags,
                              .used_after = ++additions};
    interpreter_keep(interpreter, script);
    struct slice digest = digest_of(text, script->digest);
    if (!map_get(&by_digest, digest)) /* SHA-1 has known collisions. */
        *(struct script **)map_add(&by_digest, digest, sizeof script) = script;
    cached_count++;
    cached_bytes += size_of(script);
    return script;
}

struct script *scripts_add(struct db *db, struct slice text, bool pinned, struct reply *reply) {
    struct script *script = map_get(&by_text, text);
    if (LIKELY(script && !pinned)) return script;
    if (!db_settle(db)) return NULL;
    if (script) {
        mutex_lock(&recency_mutex);
        pin(script);
        mutex_unlock(&recency_mutex);
        return script;
    }
    db_exclude_scripts(db);
    script = add(text, reply);
    if (script && !pinned) {
        link_append(&unpinned, &script->recency);
        unpinned_count++;
        unpinned_bytes += size_of(script);
        while (has_too_many()) evict_oldest();
    }
    return script;
}

struct script *scripts_find(struct slice digest) {
    if (digest.size != DIGEST_SIZE) return NULL;
    char lower[DIGEST_SIZE];
    for (size_t i = 0; i < DIGEST_SIZE; i++) lower[i] = ascii_lower(digest.data[i]);
    struct script **script = map_get(&by_digest, (struct slice){lower, DIGEST_SIZE});
    return script ? *script : NULL;
}

struct slice scripts_text(const struct script *script) {
    return map_key(script);
}

/* Only adding a script evicts one, so one move between two additions is enough. */
static void touch(struct script *script) {
    if (LIKELY(script->used_after == additions)) return;
    script->used_after = additions;
    mutex_lock(&recency_mutex);
    if (link_is_listed(&script->recency)) {
        link_remove(&script->recency);
        link_append(&unpinned, &script->recency);
    }
    mutex_unlock(&recency_mutex);
}

static bool push_code(struct interpreter *interpreter, const struct script *script,
                      struct reply *reply) {
    if (LIKELY(interpreter_push(interpreter, script))) return true;
    if (!compile(interpreter, script->source, reply)) return false;
    interpreter_keep(interpreter, script);
    return interpreter_push(interpreter, script);
}

enum status scripts_call(struct script *script, struct run *run, bool read_only,
                         struct reply *reply) {
    struct db *db = client_db(run->client);
    if (runner_expects_to_lose(db, &script->losses) && !db_settle(db)) return STATUS_DOOMED;
    touch(script);
    run->name = (struct slice){script->digest, DIGEST_SIZE};
    run->flags = script->flags;
    run->interpreter = interpreters_enter(&interpreters, db);
    enum status status = push_code(run->interpreter, script, reply)
                             ? runner_call(run, read_only, reply)
                             : STATUS_FAILED;
    runner_finish(run, &script->losses);
    return status;
}

void scripts_flush(struct db *db, bool in_background) {
    db_exclude_scripts(db);
    if (in_background)
        interpreters_close_later(&interpreters, cached_count);
    else
        interpreters_close(&interpreters);
    map_clear(&by_digest, NULL);
    map_clear(&by_text, NULL);
    link_init_list(&unpinned);
    unpinned_count = unpinned_bytes = cached_count = cached_bytes = 0;
}

struct script_totals scripts_totals(void) {
    ASSERT(thread_uses_token());
    return (struct script_totals){cached_count, cached_bytes, interpreters_memory(&interpreters),
                                  evictions};
}

void scripts_reset_evictions(void) {
    ASSERT(thread_uses_token());
    evictions = 0;
}
