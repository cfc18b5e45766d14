#include "scripting/lua/plain_list.h"

/* A table, as far as it matters here. Lua 5.1's headers do not show it. */
struct lua_table {
    void *collector[2];
    const void *metatable, *array, *hash_part;
    void *unused[2];
    int array_size;
};

static const void *_Atomic no_hash_part; /* All tables that have none point to one placeholder. */

bool plain_list_has_room_for(lua_State *lua, size_t size) {
    const struct lua_table *table = lua_istable(lua, -1) ? lua_topointer(lua, -1) : NULL;
    return table && (size_t)table->array_size == size && !table->metatable &&
           table->hash_part == no_hash_part;
}

void plain_list_check_layout(lua_State *lua) {
    lua_createtable(lua, 3, 0);
    no_hash_part = ((const struct lua_table *)lua_topointer(lua, -1))->hash_part;
    REQUIRE(plain_list_has_room_for(lua, 3));
    lua_createtable(lua, 3, 1);
    REQUIRE(!plain_list_has_room_for(lua, 3));
    lua_setmetatable(lua, -2);
    REQUIRE(!plain_list_has_room_for(lua, 3));
    lua_pop(lua, 1);
}
