#include "scripting/libraries.h"

#include "scripting/lua/convert.h"
#include "scripting/registration.h"
#include "scripting/run/flags.h"
#include "store/keyspace/lock_rules.h"
#include "store/optimistic.h"

static const char BAD_NAME[] = "ERR Library names can only contain letters, numbers, or "
                               "underscores(_) and must be at least one character long";

static struct interpreters interpreters;
static _Atomic int64_t library_count, function_count;
static size_t total_bytes;
static struct link all_libraries = LINK_LIST(all_libraries);

static struct map libraries_by_name, functions_by_name; /* Both hold pointers. */
static _Thread_local struct library *loading;
static size_t loading_size;

static bool is_valid_name(struct slice name) {
    for (size_t i = 0; i < name.size; i++) {
        char c = ascii_lower(name.data[i]);
        if (c != '_' && (c < 'a' || c > 'z') && (c < '0' || c > '9')) return false;
    }
    return name.size > 0;
}

/* Functions are listed by their names in lower case. The caller frees the buffer. */
static struct slice lower_case(struct slice name, struct buffer *lower) {
    for (size_t i = 0; i < name.size; i++) buffer_append_byte(lower, ascii_lower(name.data[i]));
    return buffer_slice(lower);
}

static void *record_named(const struct map *map, struct slice name) {
    void *record = map_get(map, name);
    if (LIKELY(record)) return record;
    struct buffer lower = {0};
    record = map_get(map, lower_case(name, &lower));
    buffer_free(&lower);
    return record;
}

static void *pointer_in(const struct map *map, struct slice key) {
    void **record = map_get(map, key);
    return record ? *record : NULL;
}

struct function *functions_find(struct slice name) {
    struct function **record = record_named(&functions_by_name, name);
    return record ? *record : NULL;
}

struct interpreters *functions_interpreters(void) {
    return &interpreters;
}

const struct link *functions_libraries(void) {
    ASSERT(thread_uses_token());
    return &all_libraries;
}

size_t functions_bytes(void) {
    ASSERT(thread_uses_token());
    return total_bytes;
}

size_t functions_heap_bytes(void) { return interpreters_memory(&interpreters); }

int64_t functions_count(void) { return function_count; }
int64_t functions_library_count(void) { return library_count; }

/* One library */

static struct slice copy_of(struct slice text) {
    return text.data ? (struct slice){memory_copy_text(text), text.size} : text;
}

static size_t size_of(const struct function *function) {
    return sizeof *function + 3 * function->name.size + function->description.size;
}

static void release_function(void *record) {
    struct function *function = record;
    interpreters_forget(&interpreters, function);
    interpreters_forget(&interpreters, &function->upvalues);
    memory_free((void *)function->name.data);
    memory_free((void *)function->description.data);
}

static void destroy(struct library *library) {
    map_clear(&library->functions, release_function);
    memory_free((void *)library->name.data);
    memory_free((void *)library->code.data);
    memory_free(library);
}

static struct function *add_function(lua_State *lua, const struct function *given,
                                     const struct function *namesake) {
    if (!is_valid_name(given->name)) convert_raise(lua, BAD_NAME);
    if (namesake) convert_raise(lua, "ERR Function already exists in the library");
    vm_check_size(lua, loading_size += size_of(given));
    struct buffer lower = {0};
    struct function *function =
        map_add(&loading->functions, lower_case(given->name, &lower), sizeof *function);
    buffer_free(&lower);
    *function =
        (struct function){copy_of(given->name), copy_of(given->description), given->flags, loading};
    return function;
}

static int register_function(lua_State *lua) {
    if (!loading)
        return convert_raise(
            lua, "ERR redis.register_function can only be called on FUNCTION LOAD command");
    struct function given = registration_read(lua);
    struct function *function = record_named(&loading->functions, given.name);
    if (!run_current()->is_repeat) function = add_function(lua, &given, function);
    if (function) interpreter_keep(run_current()->interpreter, function);
    return 0;
}

/* Runs a library's code, and then notes what its functions can reach. */
static bool run_code(struct interpreter *interpreter, struct library *library,
                     int64_t time_limit_ms, struct reply *reply) {
    loading = library;
    bool succeeded = runner_compile(interpreter, library->source, "@user_function",
                                    "ERR Error compiling function", reply) &&
                     runner_load_library(interpreter, register_function, time_limit_ms, reply);
    loading = NULL;
    struct table_walk walk = {0};
    for (struct function *function;
         succeeded && (function = map_next(&library->functions, &walk));) {
        if (!interpreter_push(interpreter, function)) return false;
        enum upvalues upvalues = upvalues_note(interpreter->vm.lua);
        if (upvalues == FEW_UPVALUES)
            interpreter_keep(interpreter, &function->upvalues);
        else
            lua_pop(interpreter->vm.lua, 1);
        if (interpreter_is_main(interpreter)) function->upvalues = upvalues;
        if (upvalues == TOO_MANY_UPVALUES) library->variables = VARIABLES_CHANGED;
    }
    return succeeded;
}

/* It must not settle, since only a run that is still optimistic can turn to the main state. */
bool functions_load_again(struct interpreter *interpreter, struct library *library) {
    ASSERT(!interpreter_is_main(interpreter));
    struct reply unwanted = {0};
    db_forbid_settling(interpreter->db);
    bool succeeded = run_code(interpreter, library, ACCEPTED_LIBRARY_TIME_MS, &unwanted);
    buffer_free(&unwanted.bytes);
    if (!succeeded) vm_close(&interpreter->vm);
    return succeeded;
}

/* The set of libraries */

static void set_listed(struct map *map, struct slice key, void *pointer, bool is_listed) {
    if (is_listed)
        *(void **)map_add(map, key, sizeof pointer) = pointer;
    else
        map_remove(map, map_get(map, key));
}

static void set_installed(struct library *library, bool is_installed) {
    size_t size = sizeof *library + 2 * library->name.size + library->code.size;
    set_listed(&libraries_by_name, library->name, library, is_installed);
    struct table_walk walk = {0};
    for (struct function *function; (function = map_next(&library->functions, &walk));) {
        set_listed(&functions_by_name, map_key(function), function, is_installed);
        size += size_of(function);
    }
    if (is_installed)
        link_append(&all_libraries, &library->link);
    else
        link_remove(&library->link);
    total_bytes += is_installed ? size : -size;
    library_count = (int64_t)map_count(&libraries_by_name);
    function_count = (int64_t)map_count(&functions_by_name);
}

bool libraries_delete(struct slice name) {
    ASSERT(thread_excludes_scripts());
    struct library *library = pointer_in(&libraries_by_name, name);
    if (!library) return false;
    set_installed(library, false);
    destroy(library);
    return true;
}

static void delete_all(void) {
    LINK_EACH (struct library, library, &all_libraries, link) libraries_delete(library->name);
}

void libraries_flush(void) {
    ASSERT(thread_excludes_scripts());
    delete_all();
    interpreters_close(&interpreters);
}

void libraries_flush_in_background(void) {
    ASSERT(thread_excludes_scripts());
    size_t count = map_count(&functions_by_name);
    delete_all();
    interpreters_close_later(&interpreters, count);
}

void libraries_each_code(void (*visit)(struct slice code, void *context), void *context) {
    ASSERT(thread_uses_token());
    LINK_EACH (struct library, library, &all_libraries, link) visit(library->code, context);
}

/* Loading */

static enum status read_metadata(const slice_vector *words, struct slice *name,
                                 struct reply *reply) {
    for (size_t i = 1; i < words->count; i++) {
        struct slice word = words->items[i];
        if (!slice_is(slice_head(word, strlen("name=")), "name="))
            return reply_error(reply, "ERR Invalid metadata value given: %.*s", SLICE_ARGS(word));
        if (name->data)
            return reply_error(
                reply, "ERR Invalid metadata value, name argument was given multiple times");
        *name = slice_skip(word, strlen("name="));
    }
    if (!name->data) return reply_error(reply, "ERR Library name was not given");
    if (!is_valid_name(*name)) return reply_error(reply, "%s", BAD_NAME);
    struct slice engine = slice_skip(words->items[0], strlen("#!"));
    if (slice_is(engine, "lua")) return STATUS_OK;
    return reply_error(reply, "ERR Engine '%.*s' not found", SLICE_ARGS(engine));
}

static enum status check_name_clashes(const struct library *library, struct reply *reply) {
    struct table_walk walk = {0};
    for (struct function *function; (function = map_next(&library->functions, &walk));) {
        const struct function *existing = functions_find(function->name);
        if (existing && !slice_equal(existing->library->name, library->name))
            return reply_error(reply, "ERR Function %s already exists", function->name.data);
    }
    return STATUS_OK;
}

static enum status collect_functions(struct library *library, int64_t time_limit_ms,
                                     struct reply *reply) {
    loading_size = 0;
    if (!run_code(interpreters_main(&interpreters), library, time_limit_ms, reply))
        return STATUS_FAILED;
    if (map_is_empty(&library->functions)) return reply_error(reply, "ERR No functions registered");
    return check_name_clashes(library, reply);
}

static enum status load(struct slice code, bool replace, int64_t time_limit_ms, struct words *words,
                        struct reply *reply) {
    struct slice source = code, name = {0};
    enum shebang shebang = shebang_take(&source, words);
    if (shebang == SHEBANG_MISSING) return reply_error(reply, "ERR Missing library metadata");
    if (shebang != SHEBANG_FOUND) return reply_error(reply, "ERR Invalid library metadata");
    if (read_metadata(&words->list, &name, reply) != STATUS_OK) return STATUS_FAILED;
    if (!replace && map_get(&libraries_by_name, name))
        return reply_error(reply, "ERR Library '%.*s' already exists", SLICE_ARGS(name));

    struct library *library = NEW(struct library, copy_of(name), copy_of(code));
    library->source = slice_skip(library->code, code.size - source.size);
    if (collect_functions(library, time_limit_ms, reply) != STATUS_OK) {
        destroy(library);
        return STATUS_FAILED;
    }
    libraries_delete(name);
    set_installed(library, true);
    return reply_string(reply, name);
}

enum status libraries_load(struct slice code, bool replace, int64_t time_limit_ms,
                           struct reply *reply) {
    ASSERT(thread_excludes_scripts());
    struct words shebang = {0};
    enum status status = load(code, replace, time_limit_ms, &shebang, reply);
    words_free(&shebang);
    return status;
}

/* Restoring */

static enum status check_may_stay(const struct library *library, enum restore_policy policy,
                                  struct reply *reply) {
    if (policy == RESTORE_FLUSH) return STATUS_OK;
    if (!map_get(&libraries_by_name, library->name)) return check_name_clashes(library, reply);
    if (policy == RESTORE_REPLACE) return STATUS_OK;
    return reply_error(reply, "ERR Library %s already exists", library->name.data);
}

enum status libraries_restore(enum restore_policy policy, library_source *load_all, void *context,
                              struct reply *reply) {
    ASSERT(thread_excludes_scripts());
    struct link former = LINK_LIST(former);
    LINK_EACH (struct library, library, &all_libraries, link) {
        set_installed(library, false);
        link_append(&former, &library->link);
    }
    enum status status = load_all(context, reply);
    LINK_EACH (struct library, library, &former, link)
        if (status == STATUS_OK) status = check_may_stay(library, policy, reply);
    if (status != STATUS_OK) delete_all();

    bool flush = status == STATUS_OK && policy == RESTORE_FLUSH;
    LINK_EACH (struct library, library, &former, link) {
        link_remove(&library->link);
        if (flush || map_get(&libraries_by_name, library->name))
            destroy(library);
        else
            set_installed(library, true);
    }
    return status;
}
