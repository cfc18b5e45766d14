"""Valkey's rules about databases. tests/peers/test_drop_in.py compares more cases with Valkey."""

import pytest

from support.resp import Error
from support.server import wait_until

REFUSED = Error("NOPERM No permissions to access database")


@pytest.fixture
def tenant(server, client):
    assert client("ACL", "SETUSER", "u", "on", "nopass", "~*", "+@all", "db=2,1,2") == "OK"
    tenant = server.connect()
    tenant("AUTH", "u", "")
    return tenant


@pytest.mark.parametrize(
    "command",
    ["SELECT 0", "MOVE k 0", "COPY k j REPLACE DB 3", "SWAPDB 1 0", "SWAPDB 0 1", "FLUSHALL"],
)
def test_no_command_reaches_another_database(tenant, command):
    assert tenant.pipeline([("GET", "k"), ("KEYS", "*"), ("PING",)]) == [REFUSED, REFUSED, "PONG"]
    assert tenant.pipeline([("SELECT", 1), ("SET", "k", 1)]) == ["OK", "OK"]
    assert tenant(*command.split()) == REFUSED
    assert "access database" in tenant("EVAL", "redis.call(unpack(ARGV))", 0, *command.split()).text


def test_a_transaction_goes_by_its_own_select(tenant, client):
    assert tenant.pipeline([("MULTI",), ("SELECT", 2), ("INCR", "k"), ("EXEC",)])[-1] == ["OK", 1]
    tenant.pipeline([("MULTI",), ("INCR", "k")])
    client("ACL", "SETUSER", "u", "resetdbs")
    assert "no permission to access the database" in tenant("EXEC")[0].text


def test_a_blocked_client_loses_its_database(tenant, client):
    tenant("SELECT", 1)
    tenant.send("BLPOP", "list", 0)
    wait_until(lambda: client.info()["blocked_clients"])
    client.pipeline([("ACL", "SETUSER", "u", "db=2"), ("SELECT", 1), ("RPUSH", "list", 1)])
    assert (tenant.read(), client("LLEN", "list")) == (REFUSED, 1)
    assert client("ACL", "LOG")[0][2:4] == [b"reason", b"database"]
    assert client.info()["acl_access_denied_db"] == 1


def test_only_a_limit_is_described(tenant, client):
    assert client("ACL", "LIST")[1].endswith(b" resetchannels db=1,2 +@all")
    assert client("ACL", "GETUSER", "u")[10:12] == [b"databases", b"db=1,2"]
    client("ACL", "SETUSER", "u", "alldbs")
    assert client("ACL", "LIST")[1].endswith(b" resetchannels +@all")
    assert b"databases" not in client("ACL", "GETUSER", "u")
