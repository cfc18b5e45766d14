#include "scripting/lua/json.h"

#include <limits.h>

#include "scripting/lua/guards.h"

/* The upvalues of each function. Only what cjson.new makes has settings of its own. */
enum { OWN_SETTINGS = 1, ARRAY_MARKER, FIRST_OPTION, OPTION_COUNT };

static const struct {
    int initial, min, max;
    bool is_switch;
} options[JSON_OPTIONS] = {
    [JSON_SPARSE_CONVERTS] = {JSON_OFF, JSON_OFF, JSON_ON, .is_switch = true},
    [JSON_SPARSE_RATIO] = {2, 0, INT_MAX},
    [JSON_SPARSE_SAFE] = {10, 0, INT_MAX},
    [JSON_PRECISION] = {14, 1, 14},
    [JSON_ENCODE_DEPTH] = {1000, 1, INT_MAX},
    [JSON_DECODE_DEPTH] = {1000, 1, INT_MAX},
    [JSON_ENCODES_INVALID] = {JSON_OFF, JSON_OFF, JSON_AS_NULL, .is_switch = true},
    [JSON_DECODES_INVALID] = {JSON_ON, JSON_OFF, JSON_ON, .is_switch = true},
    [JSON_KEEPS_BUFFER] = {JSON_ON, JSON_OFF, JSON_ON, .is_switch = true},
    [JSON_MARKS_ARRAYS] = {JSON_OFF, JSON_OFF, JSON_ON, .is_switch = true},
};

/* The settings of the global cjson, as this thread's running script sees them. */
static _Thread_local struct {
    struct json_legacy *legacy;
    bool has_copy; /* It is made at first use. */
    int settings[JSON_OPTIONS];
    unsigned assigned; /* A bit for each option. */
} script;

void json_begin(struct json_legacy *legacy) { script.legacy = legacy; }

/* Many scripts assign the same values each time. They only read the cache line that all share. */
void json_end(bool keeps_changes) {
    for (int i = 0; UNLIKELY(script.assigned >> i) && keeps_changes; i++) {
        int above_default = script.settings[i] - options[i].initial;
        if (script.assigned >> i & 1 && script.legacy->above_default[i] != above_default)
            script.legacy->above_default[i] = above_default;
    }
    script.has_copy = false;
    script.assigned = 0;
}

static int *settings_of(lua_State *lua) {
    int *own = lua_touserdata(lua, lua_upvalueindex(OWN_SETTINGS));
    if (own) return own;
    if (!script.has_copy)
        for (int i = 0; i < JSON_OPTIONS; i++)
            script.settings[i] = options[i].initial + script.legacy->above_default[i];
    script.has_copy = true;
    return script.settings;
}

/* The functions that scripts call */

static int encode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    json_encode(lua, settings_of(lua));
    return 1;
}

static int decode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    json_decode(lua, settings_of(lua), vm_check_slice(lua, 1), lua_upvalueindex(ARRAY_MARKER));
    return 1;
}

static int check_value(lua_State *lua, int at, enum json_option option) {
    int min = options[option].min, max = options[option].max;
    if (options[option].is_switch) {
        const char *const words[] = {"off", "on", max == JSON_AS_NULL ? "null" : NULL, NULL};
        return lua_isboolean(lua, at) ? lua_toboolean(lua, at)
                                      : luaL_checkoption(lua, at, NULL, words);
    }
    int value = luaL_checkint(lua, at);
    if (value < min || value > max)
        luaL_argerror(lua, 1, lua_pushfstring(lua, "expected integer between %d and %d", min, max));
    return value;
}

static void push_value(lua_State *lua, enum json_option option, int value) {
    if (!options[option].is_switch)
        lua_pushinteger(lua, value);
    else if (value == JSON_AS_NULL)
        lua_pushliteral(lua, "null");
    else
        lua_pushboolean(lua, value);
}

/* Each argument that is not nil sets an option. Returns all of their values. */
static int configure(lua_State *lua) {
    int *settings = settings_of(lua);
    int option = (int)lua_tointeger(lua, lua_upvalueindex(FIRST_OPTION));
    int count = (int)lua_tointeger(lua, lua_upvalueindex(OPTION_COUNT));
    luaL_argcheck(lua, lua_gettop(lua) <= count, count + 1, "found too many arguments");
    lua_settop(lua, count);
    for (int at = 1; at <= count; at++, option++) {
        if (!lua_isnil(lua, at)) {
            settings[option] = check_value(lua, at, option);
            if (settings == script.settings) script.assigned |= 1U << option;
        }
        push_value(lua, option, settings[option]);
    }
    return count;
}

/* Making the table */

static int new_instance(lua_State *lua);

/* Takes the values for OWN_SETTINGS and ARRAY_MARKER from the top of the stack. */
static int push_instance(lua_State *lua) {
    static const struct function {
        const char *name;
        lua_CFunction call;
        int first_option, option_count;
    } functions[] = {
        {"encode", encode},
        {"decode", decode},
        {"new", new_instance},
        {"encode_sparse_array", configure, JSON_SPARSE_CONVERTS, 3},
        {"encode_number_precision", configure, JSON_PRECISION, 1},
        {"encode_max_depth", configure, JSON_ENCODE_DEPTH, 1},
        {"decode_max_depth", configure, JSON_DECODE_DEPTH, 1},
        {"encode_invalid_numbers", configure, JSON_ENCODES_INVALID, 1},
        {"decode_invalid_numbers", configure, JSON_DECODES_INVALID, 1},
        {"encode_keep_buffer", configure, JSON_KEEPS_BUFFER, 1},
        {"decode_array_with_array_mt", configure, JSON_MARKS_ARRAYS, 1},
    };
    int marker_at = lua_gettop(lua), settings_at = marker_at - 1;
    lua_newtable(lua);
    for (const struct function *each = functions; each < functions + COUNT_OF(functions); each++) {
        lua_pushvalue(lua, settings_at);
        lua_pushvalue(lua, marker_at);
        lua_pushinteger(lua, each->first_option);
        lua_pushinteger(lua, each->option_count);
        lua_pushcclosure(lua, each->call, OPTION_COUNT);
        lua_setfield(lua, -2, each->name);
    }
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");
    vm_set_text(lua, "_NAME", "cjson");
    vm_set_text(lua, "_VERSION", "2.1.0");
    return 1;
}

static int new_instance(lua_State *lua) {
    int *settings = lua_newuserdata(lua, sizeof script.settings);
    for (int i = 0; i < JSON_OPTIONS; i++) settings[i] = options[i].initial;
    lua_pushvalue(lua, lua_upvalueindex(ARRAY_MARKER));
    return push_instance(lua);
}

int json_open(lua_State *lua) {
    lua_pushnil(lua);
    lua_newtable(lua);
    lua_pushboolean(lua, true);
    lua_setfield(lua, -2, JSON_ARRAY_MARK);
    guards_seal(lua);
    return push_instance(lua);
}
