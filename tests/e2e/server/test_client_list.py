"""CLIENT LIST's fields, and the filters that it shares with CLIENT KILL."""

import socket

import pytest

from support.clients import CHOICES, Crowd, described, listed
from support.resp import Connection, Error, encode
from support.server import wait_until


def test_filters_choose_the_same_clients_to_list_and_to_kill(server):
    crowd = Crowd(server)
    assert {words: crowd.listed(words) for words in CHOICES} == CHOICES
    assert crowd.ask("KILL NOT-ID {a} {b} FLAGS N") == 0
    assert crowd.ask("KILL ID {a} ID {b} NAME first") == 0
    assert crowd.ask("KILL ID {a} {b} {c} NOT-DB 1 NOT-TYPE pubsub") == 1
    assert crowd.clients["a"].is_closed()
    assert crowd.ask("KILL NOT-NAME first") == 2
    assert crowd.ask("KILL IP 127.0.0.1 SKIPME no") == 1
    assert crowd.clients["m"].is_closed()


def test_ids_alone_are_listed_as_given(server):
    assert Crowd(server).listed("ID {b} -1 {a} {b}") == "bab"


def test_idle_and_old_clients(server, client):
    idle = server.connect()("CLIENT", "ID")
    assert wait_until(lambda: listed(client, "IDLE", 1))[0]["id"] == idle
    assert [each["id"] for each in listed(client, "MAXAGE", 1, "SKIPME", "yes")] == [idle]


def test_a_unix_socket_has_no_ip(start, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    start(unixsocket=path)
    with Connection(path) as client:
        assert listed(client, "IP", path) == []
        assert len(listed(client, "NOT-IP", "127.0.0.1", "FLAGS", "U")) == 1


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="there is no IPv6")
def test_an_ipv6_address_needs_no_brackets(start):
    with Connection(start(bind="127.0.0.1 -::1").port, host="::1") as client:
        assert len(listed(client, "IP", "::1")) == 1


def test_bad_filters_kill_nobody(server, client):
    other = server.connect()
    mistakes = {
        "ID 0": "client-id should be greater than 0",
        "ID x": "client-id should be greater than 0",
        "ID 1 x": "syntax error",
        "NOT-ID x": "syntax error",
        "NOT-TYPE x": "Unknown client type 'x'",
        "NOT-USER x": "No such user 'x'",
        "IDLE 0": "idle should be greater than 0",
        "MAXAGE x": "maxage is not an integer or out of range",
        "NOT-DB 16": "NOT-DB number should be between 0 and 15",
        "FLAGS Nz": "Unknown flags found in the provided filter: Nz",
        "NOT-CAPA x": "Unknown capa found in the NOT-CAPA filter: x",
        "NOT-IDLE 1": "syntax error",
        "SKIPME x": "syntax error",
        "DB 0 NAME": "syntax error",
    }
    for words, message in mistakes.items():
        assert client("CLIENT", "KILL", *words.split()) == Error("ERR " + message)
    assert client("CLIENT", "LIST", "ID", 1, "x") == Error("ERR Invalid client ID")
    assert other("PING") == "PONG"


def test_only_a_known_capability_is_shown(client):
    assert client("CLIENT", "CAPA", "future") == "OK"
    assert "capa" not in described(client("CLIENT", "INFO"))
    client.pipeline([["CLIENT", "CAPA", "future", "REDIRECT"], ["RESET"]])
    assert described(client("CLIENT", "INFO"))["capa"] == "r"


def test_input_and_pipelines_are_measured(server, client):
    own = described(client("CLIENT", "INFO"))
    assert (own["qbuf"], own["argv-mem"]) == (len(encode("CLIENT", "INFO")), len("CLIENTINFO"))
    client.pipeline([["PING"]] * 100)
    client.send("BLPOP", "k" * 5000, 0)
    admin = server.connect()
    wait_until(lambda: listed(admin, "FLAGS", "b", "ID", own["id"]))
    wait_until(lambda: listed(admin, "ID", own["id"])[0]["qbuf"] == 0)
    (blocked,) = listed(admin, "ID", own["id"])
    assert blocked["argv-mem"] > 5000
    assert blocked["avg-pipeline-len-sum"] == 102
    assert 2 < blocked["avg-pipeline-len-cnt"] < 102


def test_output_that_shares_a_value_is_measured(server, client):
    size, reader = 8_000_000, server.connect()
    number = reader("CLIENT", "ID")

    def output():
        return listed(client, "ID", number)[0]

    client("SET", "k", "x" * size)
    reader.send_all([["GET", "k"]] * 4)
    wait_until(lambda: output()["omem-shared"] > 2 * size)
    assert output()["oll"] >= 3 and output()["omem-unshared"] == 0
    client("DEL", "k")
    wait_until(lambda: output()["omem-unshared"] > 2 * size)
    stats = server.connect(3)("MEMORY", "STATS")
    assert min(stats[b"clients.normal.shared"], stats[b"clients.normal.unshared"]) > 2 * size
    assert [len(reader.read()) for _ in range(4)] == [size] * 4
    fields = "obl", "oll", "omem", "omem-shared", "omem-unshared"
    wait_until(lambda: not any(map(output().get, fields)))
