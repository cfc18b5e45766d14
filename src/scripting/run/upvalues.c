/* A note is a table. It lists the functions and tables that can be reached, and has a digest of
 * their contents at 0. The digest goes by addresses, so the note also keeps each object alive. */
#include "scripting/run/upvalues.h"

#include "base/hashing.h"

enum { MOST_VALUES = 500 }; /* Looking over more after each call would cost more than the token. */

struct survey {
    lua_State *lua;
    int note_at;
    bool is_first; /* The note is being made. */
    int holders, values;
};

static bool is_holder(lua_State *lua) {
    return lua_istable(lua, -1) || (lua_isfunction(lua, -1) && !lua_iscfunction(lua, -1));
}

static void add_to_note(struct survey *survey) {
    lua_State *lua = survey->lua;
    lua_pushvalue(lua, -1);
    lua_rawget(lua, survey->note_at);
    bool is_new = lua_isnil(lua, -1);
    lua_pop(lua, 1);
    lua_pushvalue(lua, -1);
    lua_pushboolean(lua, true);
    lua_rawset(lua, survey->note_at);
    if (!is_new || !is_holder(lua)) return;
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, survey->note_at, ++survey->holders);
}

/* Mixes the value on top into a digest, and leaves it there. */
static uint64_t mix(struct survey *survey, uint64_t digest) {
    lua_State *lua = survey->lua;
    int type = lua_type(lua, -1);
    uint64_t words[3] = {digest, (uint64_t)type};
    if (type == LUA_TNUMBER) {
        memcpy(&words[2], &(double){lua_tonumber(lua, -1)}, sizeof(double));
    } else if (type == LUA_TBOOLEAN || type == LUA_TNIL) {
        words[2] = (uint64_t)lua_toboolean(lua, -1);
    } else {
        words[2] =
            (uintptr_t)(type == LUA_TSTRING ? lua_tostring(lua, -1) : lua_topointer(lua, -1));
        if (survey->is_first) add_to_note(survey);
    }
    survey->values++;
    return hash_of((struct slice){(const char *)words, sizeof words});
}

/* A sum, since a table's order can change while its contents do not. */
static uint64_t digest_table(struct survey *survey, uint64_t seed) {
    lua_State *lua = survey->lua;
    uint64_t sum = 0;
    if (lua_getmetatable(lua, -1)) {
        sum = (uintptr_t)lua_topointer(lua, -1);
        lua_pop(lua, 1);
    }
    int table_at = lua_gettop(lua);
    for (lua_pushnil(lua); survey->values <= MOST_VALUES && lua_next(lua, table_at);) {
        uint64_t of_value = mix(survey, seed);
        lua_pop(lua, 1);
        sum += mix(survey, of_value);
    }
    return sum;
}

static uint64_t digest_function(struct survey *survey, uint64_t digest) {
    for (int i = 1; lua_getupvalue(survey->lua, -1, i); i++, lua_pop(survey->lua, 1))
        digest = mix(survey, digest);
    return digest;
}

static void *digest_holders(struct survey *survey) {
    lua_State *lua = survey->lua;
    uint64_t sum = 0;
    for (int i = 1; i <= survey->holders; i++, lua_settop(lua, survey->note_at)) {
        lua_rawgeti(lua, survey->note_at, i);
        sum += (lua_istable(lua, -1) ? digest_table : digest_function)(survey, (uint64_t)i);
    }
    void *digest; /* Lua has no other type with room for every bit. */
    memcpy(&digest, &sum, sizeof digest);
    return digest;
}

enum upvalues upvalues_note(lua_State *lua) {
    lua_newtable(lua);
    lua_insert(lua, -2);
    struct survey survey = {lua, lua_gettop(lua) - 1, .is_first = true};
    add_to_note(&survey);
    lua_pop(lua, 1);
    lua_pushlightuserdata(lua, digest_holders(&survey));
    lua_rawseti(lua, survey.note_at, 0);
    if (survey.values > MOST_VALUES) return TOO_MANY_UPVALUES;
    return survey.values ? FEW_UPVALUES : NO_UPVALUES;
}

bool upvalues_are_unchanged(lua_State *lua) {
    struct survey survey = {lua, lua_gettop(lua), .holders = (int)lua_objlen(lua, -1)};
    void *digest = digest_holders(&survey);
    lua_rawgeti(lua, survey.note_at, 0);
    bool is_same = lua_touserdata(lua, -1) == digest && survey.values <= MOST_VALUES;
    lua_pop(lua, 2);
    return is_same;
}
