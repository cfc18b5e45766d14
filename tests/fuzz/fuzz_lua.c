/* The cmsgpack and struct libraries, as a script calls them. An input is "m" and MessagePack, or
 * else a byte, a format, a NUL and data. What unpacks must pack, and then unpack to the same. */
#include <lualib.h>

#include "base/log.h"
#include "fuzz.h"
#include "scripting/lua/modules.h"

static const char properties[] =
    "local function same(a, b, depth)\n"
    "  if type(a) ~= 'table' then return a == b or (a ~= a and b ~= b) end\n"
    "  if depth >= 16 then return b == nil end\n"
    "  for key, value in pairs(a) do\n"
    "    if type(key) ~= 'table' and not same(value, b[key], depth + 1) then return false end\n"
    "  end\n"
    "  return true\n"
    "end\n"

    "local function check_msgpack(bytes, number)\n"
    "  pcall(cmsgpack.unpack_limit, bytes, number % 4 - 1, number % 7 - 1)\n"
    "  local is_whole, first = pcall(cmsgpack.unpack, bytes)\n"
    "  local has_one, offset, value = pcall(cmsgpack.unpack_one, bytes)\n"
    "  assert(has_one or not is_whole)\n"
    "  if not has_one then return end\n"
    "  assert(offset == -1 or (offset > 0 and offset < #bytes))\n"
    "  assert(not is_whole or type(first) == type(value))\n"
    "  local is_read, again = pcall(cmsgpack.unpack, cmsgpack.pack(value))\n"
    /* A table that is a key and lies too deep is packed as nil, which cannot be one. */
    "  assert(is_read and same(value, again, 0) or again:find('index is nil'))\n"
    "end\n"

    "local function check_struct(format, data, number)\n"
    "  pcall(struct.unpack, format, data, number - 128)\n"
    "  pcall(struct.pack, format, data, -number, 2 ^ number, data, 0 / 0)\n"
    "  local has_size, size = pcall(struct.size, format)\n"
    "  local values = {pcall(struct.unpack, format, data)}\n"
    "  assert(not has_size or values[1] == (size <= #data))\n"
    "  if not values[1] then return end\n"
    "  assert(values[#values] - 1 <= #data and (not has_size or values[#values] - 1 == size))\n"
    /* Unpacking c0 uses up the value before it. */
    "  if format:find('c0') then return end\n"
    "  local packed = struct.pack(format, unpack(values, 2, #values - 1))\n"
    "  for i, value in ipairs{true, struct.unpack(format, packed)} do\n"
    "    local was_rounded = type(value) == 'number' and math.abs(values[i]) >= 2 ^ 53\n"
    "    assert(was_rounded or same(values[i], value, 0))\n"
    "  end\n"
    "end\n"

    "return function(input)\n"
    "  local choice, format, data = input:match('^(.)([^%z]*)%z?(.*)')\n"
    "  if choice == 'm' then check_msgpack(input:sub(2), input:byte(-1))\n"
    "  elseif choice then check_struct(format, data, choice:byte()) end\n"
    "end\n";

static struct vm vm = {.allowance = SIZE_MAX};

static void require_success(int failure) {
    if (failure) log_panic("%s", lua_tostring(vm.lua, -1));
}

static void ignore_hook(lua_State *lua, lua_Debug *unused) {}

static void start(void) {
    vm_open(&vm);
    luaL_openlibs(vm.lua);
    lua_sethook(vm.lua, ignore_hook, LUA_MASKCOUNT, INT32_MAX); /* vm_step calls it. */
    msgpack_open(vm.lua);
    lua_setglobal(vm.lua, "cmsgpack");
    struct_open(vm.lua);
    lua_setglobal(vm.lua, "struct");
    require_success(luaL_dostring(vm.lua, properties));
}

static void test(struct slice input) {
    lua_pushvalue(vm.lua, -1);
    vm_push(vm.lua, input);
    require_success(!vm_call(&vm, 0));
}

FUZZ(start, test)
