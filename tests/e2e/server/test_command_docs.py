"""What COMMAND says of each command, and of one that has been renamed."""

import re
import subprocess

import pytest

from support.resp import Error
from support.server import CINNABAR, wait_until


def pages(docs):
    for name, doc in docs.items():
        yield name, doc
        yield from pages(doc.get(b"subcommands", {}))


def arguments_in(owner):
    for argument in owner.get(b"arguments", []):
        yield argument
        yield from arguments_in(argument)


def test_every_command_has_its_facts(server):
    client = server.connect(3)
    docs = dict(pages(client("COMMAND", "DOCS")))
    assert docs.keys() == set(client("COMMAND", "LIST"))
    assert [name for name, doc in docs.items() if b"since" not in doc] == []
    for name, doc in docs.items():
        assert list(doc)[:3] == [b"summary", b"since", b"group"]
        versions = [doc[b"since"], *(version for version, _ in doc.get(b"history", []))]
        assert all(re.fullmatch(rb"\d+\.\d+\.\d+", version) for version in versions), name
        (info,) = client("COMMAND", "INFO", name)
        assert all(a.get(b"key_spec_index", -1) < len(info[8]) for a in arguments_in(doc)), name


def test_docs_in_resp2_are_flat_lists(client):
    key = [b"name", b"key", b"type", b"key", b"display_text", b"key", b"key_spec_index", 0]
    name, doc = client("COMMAND", "DOCS", "ttl")
    assert (name, doc[0]) == (b"ttl", b"summary")
    assert doc[2:8] == [b"since", b"1.0.0", b"group", b"generic", b"complexity", b"O(1)"]
    assert doc[8:] == [b"history", [[b"2.8.0", b"A missing key gives -2."]], b"arguments", [key]]


def test_deprecation_and_marked_arguments(server):
    docs = server.connect(3)("COMMAND", "DOCS", "getset", "sort")
    fields = [docs[b"getset"][name] for name in (b"doc_flags", b"deprecated_since", b"replaced_by")]
    assert fields == [["deprecated"], b"6.2.0", b"`SET GET`"]
    assert docs[b"sort"][b"arguments"][3] == {
        b"name": b"get-pattern",
        b"type": b"pattern",
        b"display_text": b"pattern",
        b"key_spec_index": 1,
        b"token": b"GET",
        b"flags": ["optional", "multiple", "multiple_token"],
    }


def test_tips_say_how_to_route(client):
    assert [info[7] for info in client("COMMAND", "INFO", "dbsize", "spop", "get")] == [
        [b"request_policy:all_shards", b"response_policy:agg_sum"],
        [b"nondeterministic_output"],
        [],
    ]


@pytest.fixture
def renaming(tmp_path):
    def write_config(*pairs):
        config = tmp_path / "renamings.conf"
        config.write_text("".join(f"rename-command {pair}\n" for pair in pairs))
        return config

    return write_config


def test_commands_are_asked_for_by_their_new_names(start, renaming, client):
    renamed = start(config=renaming("get a", "a fetch", 'object ""')).connect(3)
    infos = renamed("COMMAND", "INFO", "fetch", "get", "a", "object", "object|freq")
    assert [info and info[0] for info in infos] == [b"get", None, None, None, None]
    assert list(renamed("COMMAND", "DOCS", "get", "fetch", "object")) == [b"get"]
    assert renamed("COMMAND", "GETKEYS", "fetch", "k") == [b"k"]
    assert renamed("COMMAND", "GETKEYS", "get", "k") == Error("ERR Invalid command specified")
    assert renamed("COMMAND", "LIST", "FILTERBY", "PATTERN", "object*") == []
    assert renamed("COMMAND", "COUNT") == len(renamed("COMMAND")) == client("COMMAND", "COUNT") - 1


def test_swapped_names_mean_the_same_to_the_log_and_a_replica(start, renaming):
    config = renaming("lpush spare", "rpush lpush", "spare rpush", 'keys ""', "incr keys")
    master = start(config=config, appendonly="yes")
    replica = start(config=config, replicaof=f"127.0.0.1 {master.port}").connect()
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up")
    writes = [["LPUSH", "l", "b", "c"], ["RPUSH", "l", "a"], ["KEYS", "n"], ["WAIT", 1, 0]]
    assert master.connect().pipeline(writes) == [2, 3, 1, 1]
    master.stop()
    reads, expected = [["LRANGE", "l", 0, -1], ["GET", "n"]], [[b"a", b"b", b"c"], b"1"]
    assert replica.pipeline(reads) == expected
    assert master.start().connect().pipeline(reads) == expected


def test_rules_name_a_swapped_command_by_its_original_name(start, renaming):
    client = start(config=renaming("get spare", "strlen get", "spare strlen")).connect()
    client("ACL", "SETUSER", "default", "-get")
    assert client("GET", "k") == 0
    assert client("STRLEN", "k").text.endswith("to run the 'get' command")


def test_new_names_are_limited(renaming):
    config = renaming("get n0", *(f"n{i} n{i + 1}" for i in range(1023)))
    command = [CINNABAR, config, "--bind", "127.0.0.1", "--port", "0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ":1024: " in result.stderr and "more than 1023 new names" in result.stderr
