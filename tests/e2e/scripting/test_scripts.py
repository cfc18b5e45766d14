"""EVAL and SCRIPT: conversions, errors, the cache, the sandbox and scripts that run away."""

import hashlib

import pytest

from support.resp import Error
from support.server import in_parallel, wait_until

NO_SCRIPT = Error("NOSCRIPT No matching script. Please use EVAL.")


def digest(script):
    return hashlib.sha1(script.encode()).hexdigest()


def wait_until_busy(client):
    wait_until(lambda: isinstance(client("PING"), Error))


def test_values_become_replies(server):
    values = "1, -3.9, 'a', true, false, {ok='x\\ny'}, {err='E e'}, {double=1.5}, {map={k=1}}"
    script = f"return {{{values}, {{set={{m=true}}}}, {{big_number='12'}}, nil, 'unseen'}}"
    common = [1, -3, b"a", 1, None, "x y", Error("E e")]
    assert server.connect()("EVAL", script, 0) == [*common, b"1.5", [b"k", 1], [b"m"], b"12"]
    assert server.connect(3)("EVAL", script, 0) == [*common, 1.5, {b"k": 1}, [b"m"], 12]


def test_replies_become_values(client):
    client("ZADD", "z", 1.5, "m")
    script = "return {redis.call('zscore', 'z', 'm'), type(redis.call('get', 'none'))}"
    assert client("EVAL", script, 0) == [b"1.5", b"boolean"]
    assert client("EVAL", "redis.setresp(3) " + script, 0) == [b"1.5", b"nil"]
    assert client("EVAL", "redis.setresp(3) return redis.call('zscore','z','m').double*2", 0) == 3
    assert client("EVAL", "return redis.call('echo', 2^53 - 1)", 0) == b"9007199254740991"


def test_an_error_names_its_place_and_counts_once(client):
    script = "local a = 1\nreturn redis.call('select', 99)"
    expected = f"ERR DB index is out of range script: {digest(script)}, on @user_script:2."
    assert client("EVAL", script, 0) == Error(expected)
    info = client.info("everything")
    assert info["total_error_replies"] == 1
    assert "failed_calls=1" in info["cmdstat_eval"]


def test_a_script_logs_on_one_line(server, client):
    client("EVAL", "redis.log(redis.LOG_WARNING, 'first', 1, ARGV[1])", 0, "%s\nlast")
    [line] = [line for line in server.log().splitlines() if "first 1 %s" in line]
    assert line.endswith("last")


def test_select_stays_inside(client):
    assert client("EVAL", "redis.call('select', 1) return redis.call('set', 'k', 1)", 0) == "OK"
    assert client.pipeline([["GET", "k"], ["SELECT", 1], ["GET", "k"]]) == [None, "OK", b"1"]


def test_read_only_scripts(client):
    write = "return redis.pcall('set', 'k', 1)"
    refusal = Error("ERR Write commands are not allowed from read-only scripts.")
    assert client("EVAL_RO", write, 0) == refusal
    assert client("EVAL", "#!lua flags=no-writes\n" + write, 0) == refusal
    assert "with write flag" in client("EVAL_RO", "#!lua\nreturn 1", 0).text


def test_the_cache_keeps_loaded_and_recent_scripts(client):
    assert client("SCRIPT", "LOAD", "return 'kept'") == digest("return 'kept'").encode()
    client.pipeline(["EVAL", f"return {i}", 0] for i in [*range(500), 0, 500])
    assert client("EVALSHA", digest("return 'kept'").upper(), 0) == b"kept"
    assert client("SCRIPT", "EXISTS", digest("return 0"), digest("return 1")) == [1, 0]
    info = client.info()
    assert (info["number_of_cached_scripts"], info["evicted_scripts"]) == (501, 1)
    assert client("SCRIPT", "FLUSH") == "OK"
    assert client("EVALSHA", digest("return 'kept'"), 0) == NO_SCRIPT


def test_scripts_are_atomic_over_undeclared_keys(server):
    script = "redis.call('set', 'n', (redis.call('get', 'n') or 0) + 1)"
    commands = [["EVAL", script, 0], ["INCR", "n"]] * 300
    clients = [server.connect() for _ in range(4)]
    in_parallel(*[lambda c=c: c.pipeline(commands) for c in clients])
    assert clients[0]("GET", "n") == b"2400"


def test_nothing_shared_can_be_changed(client):
    for script in [
        "x = 1",
        "KEYS = {}",
        "redis.call = nil",
        "rawset(_G, 'x', 1)",
        "rawget(_G, 'string').len = nil",
        "setmetatable(math, nil)",
        "table.insert(cjson, 1)",
        "getmetatable('').__index.len = nil",
        "getmetatable(_G).__index.x = 1",
        "select(2, pairs(bit)).band = nil",
        "loadstring('x = 1')()",
    ]:
        assert "Attempt to modify a readonly table" in client("EVAL", script, 0).text, script
    for name in ["io", "debug", "require", "getfenv", "setfenv", "dofile", "newproxy", "print"]:
        assert "nonexistent global" in client("EVAL", f"return {name}", 0).text
    assert client("EVAL", "return type(loadstring(string.dump(function() end)))", 0) == b"nil"
    client("EVAL", "KEYS.x = 1 setmetatable(ARGV, {})", 0)
    assert client("EVAL", "return KEYS.x or getmetatable(ARGV)", 0) is None


def test_runaway_scripts_get_errors(start):
    client = start(lua_memory_limit="2mb").connect()
    shared = "local t = {} for i = 1, 12 do t = {t, t, t, t, t, t, t, t} end "
    for script, error in [
        ("local t = {} while true do t[#t + 1] = {} end", "not enough memory"),
        ("return ('x'):rep(2^30)", "not enough memory"),
        (shared + "return t", "not enough memory"),
        (shared + "return cjson.encode(t)", "not enough memory"),
        (shared + "return cmsgpack.pack(t)", "not enough memory"),
        ("local function f() ('a'):gsub('a', f) end f()", "stack overflow"),
        ("return ('a'):rep(1e5):find(('a?'):rep(1e5))", "pattern too complex"),
        ("return unpack({}, -2^31, 2^31 - 1)", "too many results"),
    ]:
        assert error in client("EVAL", script, 0).text, script
        assert client("EVAL", "return #('x'):rep(1e5)", 0) == 100000


@pytest.mark.parametrize("threads", [1, 4])
def test_busy_scripts_can_be_killed(start, threads):
    server = start(threads=threads, busy_reply_threshold=1)
    runner, other = server.connect(), server.connect()
    assert other("SCRIPT", "KILL").text.startswith("NOTBUSY")
    for call in ["f()", "pcall(f)", "xpcall(f, f)", "coroutine.resume(coroutine.create(f))"]:
        script = f"local function f() while true do end end {call} redis.call('set', 'k', 1)"
        runner.send("EVAL", script, 0)
        wait_until_busy(other)
        assert other("FUNCTION", "KILL").text.startswith("BUSY")
        assert other("SCRIPT", "KILL") == "OK"
        assert runner.read().text.startswith("ERR Script killed by user")
        assert other("GET", "k") is None


def test_a_script_that_wrote_yields_only_to_shutdown(start):
    server = start(lua_time_limit=1)
    server.connect().send("EVAL", "redis.call('set', 'k', 1) while true do end", 0)
    other = server.connect()
    wait_until_busy(other)
    assert other("SCRIPT", "KILL").text.startswith("UNKILLABLE")
    other.send("SHUTDOWN", "NOSAVE")
    assert server.process.wait(60) == 0


def test_a_key_used_since_the_script_began_is_not_idle(server, client):
    client("SET", "source", 1)
    script = """
        local last_second = redis.call('time')[1] + 1
        while redis.call('time')[1] + 0 <= last_second do end
        return redis.call('object', 'idletime', 'source')"""
    reader, is_running = server.connect(), True

    def run():
        nonlocal is_running
        idle = client("EVAL", script, 0)
        is_running = False
        return idle

    idle, _ = in_parallel(
        run, lambda: wait_until(lambda: reader("GET", "source") and not is_running)
    )
    assert idle == 0


def test_large_scripts_make_room_for_one_another(start):
    client = start(lua_memory_limit="8mb").connect()
    for i in range(120):
        assert client("EVAL", f"return #'{i:0100000}'", 0) == 100_000


def test_a_script_gets_fresh_arguments_whatever_the_last_did_to_its_own(client):
    count = "local n = 0 for _ in pairs(KEYS) do n = n + 1 end return {n, KEYS[1], KEYS[2], KEYS.x}"
    for spoil in [
        "KEYS.x = 1",
        "KEYS[2] = 1",
        "KEYS[1] = nil",
        "setmetatable(KEYS, {__index = {7, 8}})",
    ]:
        assert client("EVAL", spoil, 1, "old") is None
        assert client("EVAL", count, 1, "new") == [1, b"new"]


def test_numbers_become_text_as_in_stock_lua(client):
    numbers = ["0", "-7", "99999999999999", "1e14", "-1e14", "0.5", "2^63", "1/0", "-1/(1/0)"]
    texts = "0 -7 99999999999999 1e+14 -1e+14 0.5 9.2233720368548e+18 inf -0"
    script = "return table.concat({" + ", ".join(numbers) + "}, ' ')"
    assert client("EVAL", script, 0) == texts.encode()
    assert client("EVAL", "return string.format('%5d %.14g %x', 42, 42, 42)", 0) == b"   42 42 2a"
