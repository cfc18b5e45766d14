"""Scripts that try to exhaust a worker's C stack. Each must end, and leave the server running."""

import itertools
from pathlib import Path

import pytest

# Each of these fails deep inside C, which is where Lua runs the handler that xpcall was given.
DEEP_FAILURES = {
    "decode": "cjson.new().decode(('['):rep(2000))",
    "decode_without_limit": "cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e5))",
    "encode": "local t = type for i = 1, 999 do t = {t} end cjson.encode(t)",
    "encode_cycle": "local t = {} t[1] = t cjson.encode_max_depth(1e9) cjson.encode(t)",
    "msgpack": r"cmsgpack.unpack(('\145'):rep(2000))",
    "pattern": "('a'):rep(4990):find(('a?'):rep(4990) .. '%')",
    "gmatch": "('a'):rep(4990):gmatch(('a-a'):rep(4990) .. '%')()",
    "parser": "assert(loadstring(('function f() '):rep(300)))",
}

# Each of these calls f from C.
NESTINGS = {
    "pcall": "pcall(f)",
    "gsub": "('a'):gsub('a', f)",
    "load": "load(f)",
    "sort": "table.sort({1, 2}, f)",
    "coroutine": "coroutine.wrap(f)()",
    "coroutine_and_gsub": "coroutine.wrap(function() ('a'):gsub('a', f) end)()",
    "metamethod": "local _ = setmetatable({}, {__index = f}).x",
}


@pytest.fixture
def without_tsan(server):
    if "libtsan" in Path(f"/proc/{server.process.pid}/maps").read_text():
        pytest.skip("ThreadSanitizer keeps each allocation's stack, which here takes minutes")


@pytest.fixture
def failures(without_tsan):
    return DEEP_FAILURES.values()


def test_a_handler_that_fails_again(client, failures):
    for failure in failures:
        script = f"local function f() {failure} end return {{xpcall(f, f)}}"
        assert client("EVAL", script, 0)[0] is None, failure


@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_deep_failure_at_the_end_of_nested_calls(client, failures, nesting):
    """Handlers first use some of the stack, and nested calls then take more."""
    for failure in failures:
        script = f"""
            local handlers, levels = tonumber(ARGV[1]), tonumber(ARGV[2])
            local function fail() {failure} end
            local function f()
                levels = levels - 1
                if levels < 0 then fail() else {NESTINGS[nesting]} end
            end
            local function handle()
                handlers = handlers - 1
                if handlers >= 0 then fail() elseif handlers == -1 then f() end
            end
            xpcall(handle, handle) return 1"""
        for handlers, levels in itertools.product([0, 1, 2, 10], [50, 95, 150, 190, 220]):
            assert client("EVAL", script, 0, handlers, levels) == 1


def test_handlers_still_run_after_a_deep_failure(client, failures):
    for failure in failures:
        script = f"return select(2, xpcall(function() {failure} end, function() return 7 end))"
        assert client("EVAL", script, 0) == 7, failure


def test_a_handler_that_decodes_to_just_below_the_limit(client, without_tsan):
    assert (
        client("EVAL", "local function f() cjson.decode(('['):rep(999)) end xpcall(f, f)", 0)
        is None
    )


def test_gsub_still_nests(client):
    script = "local n = 0 local function f() n = n + 1 if n < 100 then ('a'):gsub('a', f) end end"
    assert client("EVAL", script + " f() return n", 0) == 100


@pytest.mark.parametrize("link", ["t[1] = t", "t.map = {t}", "t.set = {[t] = true}"])
def test_a_reply_that_contains_itself(server, link):
    client = server.connect()
    client.send("CLIENT", "REPLY", "SKIP")  # It is too deep for Python to read.
    client.send("EVAL", f"local t = {{}} {link} return t", 0)
    assert client("PING") == "PONG"
