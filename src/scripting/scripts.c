#include "scripting/scripts.h"

#include "scripting/run/flags.h"
#include "scripting/run/runner.h"
#include "store/keyspace/lock_rules.h"
#include "structures/tables/map.h"

enum { MAX_UNPINNED = 500, HEAP_PARTS = 8 }; /* Their text may take 1/8 of lua-memory-limit. */

static struct vm scripts_vm;
static size_t cached_count, cached_bytes;
static int64_t evictions;

static struct map by_text, by_digest;              /* The second holds pointers into the first. */
static struct link unpinned = LINK_LIST(unpinned); /* The least recently used comes first. */
static size_t unpinned_count, unpinned_bytes;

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
    runner_forget(&scripts_vm, script->code);
    void *pointer = map_get(&by_digest, (struct slice){script->digest, DIGEST_SIZE});
    if (pointer) map_remove(&by_digest, pointer);
    map_remove(&by_text, script);
}

static struct script *compile(struct slice text, struct reply *reply) {
    struct slice source = text;
    unsigned flags = 0;
    if (take_flags(&source, &flags, reply) != STATUS_OK) return NULL;
    int code = runner_compile(&scripts_vm, source, "@user_script",
                              "ERR Error compiling script (new function)", reply);
    if (code == LUA_NOREF) return NULL;

    struct script *script = map_add(&by_text, text, sizeof *script);
    *script = (struct script){code, flags};
    struct slice digest = digest_of(text, script->digest);
    if (!map_get(&by_digest, digest)) /* SHA-1 has known collisions. */
        *(struct script **)map_add(&by_digest, digest, sizeof script) = script;
    cached_count++;
    cached_bytes += size_of(script);
    return script;
}

struct script *scripts_add(struct slice text, bool pinned, struct reply *reply) {
    ASSERT(thread_uses_token());
    struct script *script = map_get(&by_text, text);
    if (LIKELY(script)) {
        if (pinned) pin(script);
        return script;
    }
    script = compile(text, reply);
    if (script && !pinned) {
        link_append(&unpinned, &script->recency);
        unpinned_count++;
        unpinned_bytes += size_of(script);
        while (has_too_many()) evict_oldest();
    }
    return script;
}

struct script *scripts_find(struct slice digest) {
    ASSERT(thread_uses_token());
    if (digest.size != DIGEST_SIZE) return NULL;
    char lower[DIGEST_SIZE];
    for (size_t i = 0; i < DIGEST_SIZE; i++) lower[i] = ascii_lower(digest.data[i]);
    struct script **script = map_get(&by_digest, (struct slice){lower, DIGEST_SIZE});
    return script ? *script : NULL;
}

void scripts_touch(struct script *script) {
    ASSERT(thread_uses_token());
    if (!link_is_listed(&script->recency)) return;
    link_remove(&script->recency);
    link_append(&unpinned, &script->recency);
}

enum status scripts_call(struct run *run, bool read_only, struct reply *reply) {
    return runner_call(&scripts_vm, run, read_only, reply);
}

void scripts_flush(bool in_background) {
    ASSERT(thread_uses_token());
    if (in_background)
        vm_close_later(&scripts_vm, cached_count);
    else
        vm_close(&scripts_vm);
    map_clear(&by_digest, NULL);
    map_clear(&by_text, NULL);
    link_init_list(&unpinned);
    unpinned_count = unpinned_bytes = cached_count = cached_bytes = 0;
}

struct script_totals scripts_totals(void) {
    ASSERT(thread_uses_token());
    return (struct script_totals){cached_count, cached_bytes, scripts_vm.used, evictions};
}

void scripts_reset_evictions(void) {
    ASSERT(thread_uses_token());
    evictions = 0;
}
