"""FUNCTION and FCALL."""

from support.resp import Error
from support.server import wait_until


def library(name, **bodies):
    lines = [f"redis.register_function('{f}', function(k, a) {b} end)" for f, b in bodies.items()]
    return "\n".join([f"#!lua name={name}", *lines])


def test_load_call_and_delete(client):
    assert client("FUNCTION", "LOAD", library("lib", Echo="return {k, a}")) == b"lib"
    assert client("FCALL", "eCHO", 1, "key", "x") == [[b"key"], [b"x"]]
    assert "with write flag" in client("FCALL_RO", "echo", 0).text
    assert client("FUNCTION", "DELETE", "lib") == "OK"
    assert client("FCALL", "echo", 0) == Error("ERR Function not found")


def test_a_failed_load_changes_nothing(client):
    client("FUNCTION", "LOAD", library("one", f="return 1"))
    client("FUNCTION", "LOAD", library("two", g="return 2"))
    for code, error in [
        (library("one", f="return 3", G=""), "Function G already exists"),
        (library("one", f="return 3") + " redis.call('ping')", "nonexistent global"),
        (library("one", f="syntax error"), "Error compiling function"),
        (library("one"), "Invalid library metadata"),
        (library("one") + "\nwhile true do end", "FUNCTION LOAD timeout"),
    ]:
        assert error in client("FUNCTION", "LOAD", "REPLACE", code).text
        assert client("FCALL", "f", 0) == 1
    client("FUNCTION", "LOAD", "REPLACE", library("one", h="return 4"))
    assert client("FCALL", "h", 0) == 4
    assert client("FCALL", "f", 0) == Error("ERR Function not found")


def test_list_and_flush(server):
    client = server.connect(3)
    named = "function_name='f', callback=function() end, description='d', flags={'no-writes'}"
    code = f"#!lua name=lib\nredis.register_function{{{named}}}"
    client("FUNCTION", "LOAD", code)
    [listed] = client("FUNCTION", "LIST", "WITHCODE", "LIBRARYNAME", "L*")
    assert listed[b"functions"] == [{b"name": b"f", b"description": b"d", b"flags": ["no-writes"]}]
    assert listed[b"library_code"] == code.encode()
    assert client("FUNCTION", "FLUSH") == "OK"
    info = client.info()
    assert (info["number_of_functions"], info["used_memory_functions"]) == (0, 0)


def test_a_busy_function_is_shown_and_killed(start):
    server = start(busy_reply_threshold=1)
    runner, other = server.connect(), server.connect(3)
    runner("FUNCTION", "LOAD", library("lib", spin="while true do end"))
    runner.send("FCALL", "spin", 0)
    wait_until(lambda: isinstance(other("PING"), Error))
    assert other("FUNCTION", "STATS")[b"running_script"][b"command"] == [b"FCALL", b"spin", b"0"]
    assert other("SCRIPT", "KILL").text.startswith("BUSY")
    assert other("FUNCTION", "KILL") == "OK"
    assert "killed by user" in runner.read().text


def test_an_async_flush_frees_the_old_state_beside_the_new(client):
    for _ in range(20):
        assert (
            client("FUNCTION", "LOAD", library("lib", f="return cjson.encode(a)", g="")) == b"lib"
        )
        assert client("FCALL", "f", 0, "x") == b'["x"]'
        assert client("FUNCTION", "FLUSH", "ASYNC") == "OK"
        assert client("FCALL", "f", 0) == Error("ERR Function not found")
        digest = client("SCRIPT", "LOAD", "return cjson.encode(ARGV)")
        assert client("EVALSHA", digest, 0, "x") == b'["x"]'
        assert client("SCRIPT", "FLUSH", "ASYNC") == "OK"
        assert client("SCRIPT", "EXISTS", digest) == [0]
    assert client.info()["used_memory_vm_total"] == 0
    wait_until(lambda: client.info()["lazyfreed_objects"] == 20 * (3 + 2))
