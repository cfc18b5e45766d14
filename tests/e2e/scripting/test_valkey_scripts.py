"""What Valkey adds to scripting."""

import pytest

from support.resp import Error
from support.server import WORKERS


def test_server_is_another_name_for_redis(client):
    script = (
        "return {server == redis, server.call('ping'), server.SERVER_NAME, server.VALKEY_VERSION}"
    )
    assert client("EVAL", script, 0) == [1, "PONG", b"valkey", b"9.1.0"]
    assert "readonly" in client("EVAL", "server.call = nil", 0).text
    library = """#!lua name=lib
        local version = server.VALKEY_VERSION_NUM
        server.register_function('f', function() return server.call('incrby', 'k', version) end)"""
    assert client("FUNCTION", "LOAD", library) == b"lib"
    assert client("FCALL", "f", 0) == 0x090100


def test_script_show(client):
    text = b"#!lua flags=no-writes\nreturn 1"
    digest = client("SCRIPT", "LOAD", text)
    assert client("SCRIPT", "SHOW", digest.upper()) == text
    client("SCRIPT", "FLUSH")
    assert client("SCRIPT", "SHOW", digest) == Error("NOSCRIPT No matching script.")


@pytest.fixture
def insecure(start):
    return start(lua_enable_deprecated_api="yes", enable_protected_configs="yes")


def test_the_insecure_api_is_protected(client):
    assert "protected" in client("CONFIG", "SET", "lua-enable-insecure-api", "yes").text


def test_the_insecure_api_comes_and_goes(insecure):
    client = insecure.connect()
    for choice, has_it in ("no", False), ("yes", True):
        assert client("CONFIG", "SET", "lua-enable-insecure-api", choice) == "OK"
        for name in "getfenv", "setfenv", "newproxy":
            assert (client("EVAL", f"return type({name})", 0) == b"function") == has_it


def test_a_script_keeps_its_environment_on_every_worker(insecure):
    script = """
        local kept = rawget(getfenv(1), 'kept') or {}
        kept[#kept + 1] = ARGV
        setfenv(1, setmetatable({kept = kept}, {__index = _G}))
        return {#kept, kept[1][1]}"""
    for count in range(1, WORKERS + 2):
        assert insecure.connect()("EVAL", script, 0, count) == [count, b"1"]


def test_no_script_changes_the_globals_of_another(insecure):
    client = insecure.connect()
    assert client("EVAL", "setfenv(0, {x = 5}) return loadstring('return x')()", 0) == 5
    assert "readonly" in client("EVAL", "getfenv(0).x = 1", 0).text
    assert client("EVAL", "return getfenv(type) == _G and redis.call('ping')", 0) == "PONG"


def test_a_proxy_has_metamethods_but_no_finalizer(insecure):
    script = """
        local proxy = newproxy(true)
        getmetatable(proxy).__len = function() return 4 end
        getmetatable(proxy).__gc = function() error('finalized') end
        local length = #newproxy(proxy)
        collectgarbage()
        return length"""
    client = insecure.connect()
    assert client("EVAL", script, 0) == 4
    assert client("SCRIPT", "FLUSH", "ASYNC") == "OK"
