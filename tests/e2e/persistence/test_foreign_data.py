"""Files that hold modules' data and other things that Cinnabar lacks."""

import socket
import string as characters
import struct

import pytest

from support.logs import check, refusal_of
from support.rdb import crc64, length, payload, string, strings
from support.resp import encode
from support.server import Server, wait_until

LETTERS = characters.ascii_uppercase + characters.ascii_lowercase + characters.digits + "-_"
BEFORE_KEYS, AFTER_KEYS = 1, 2


def module(name, version, *fields):
    letters = sum(LETTERS.index(letter) << 58 - 6 * i for i, letter in enumerate(name))
    tagged = (b"\2" + length(f) if isinstance(f, int) else b"\5" + string(f) for f in fields)
    return length(letters | version) + b"".join(tagged) + b"\0"


def aux(*description):
    return b"\xf7" + module(*description)


def snapshot(*records, version=12):
    data = b"REDIS%04d" % version + b"".join(records) + b"\xff"
    return data + struct.pack("<Q", crc64(data))


PLAIN = b"\0" + strings(b"k", b"v")
LATER_JSON = module("ReJSON-RL", 9, b"{}")
INDEX = aux("ft_index0", 23, BEFORE_KEYS, 1, b"products\0")
# The records that Redis Stack 7.4 writes when no module has been used.
FROM_STACK = snapshot(
    aux("scdtype00", 1, BEFORE_KEYS),
    aux("ft_index0", 23, BEFORE_KEYS, 0),
    PLAIN,
    aux("scdtype00", 1, AFTER_KEYS, 0),
)


@pytest.fixture
def dump(tmp_path):
    return tmp_path / "dump.rdb"


def lacked(report):
    return [line.split("Cinnabar lacks: ")[1] for line in report.splitlines() if "lacks" in line]


def test_empty_aux_records_are_skipped(start, dump):
    dump.write_bytes(FROM_STACK)
    assert check(dump)[0] == 0
    assert start(folder=dump.parent).connect()("GET", "k") == b"v"


def test_a_full_sync_skips_empty_aux_records_and_refuses_others(client):
    def serve(file):
        with listener.accept()[0] as link:
            while b"PSYNC" not in link.recv(1000):
                link.sendall(b"+OK\r\n")
            link.sendall(b"+FULLRESYNC %s 1\r\n$%d\r\n%s" % (b"a" * 40, len(file), file))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        client("REPLICAOF", *listener.getsockname())
        serve(FROM_STACK)
        wait_until(lambda: client("GET", "k") == b"v")
        serve(snapshot(INDEX))
        wait_until(lambda: "(search indexes)" in client.info().get("master_link_error", ""))
    assert client("GET", "k") == b"v"


@pytest.mark.parametrize(
    "record, reason",
    [
        (INDEX, "ft_index0 version 23 (search indexes) is not supported"),
        (aux("unheardof", 0, AFTER_KEYS, 0, b"x"), "unheardof version 0 is not supported"),
        (b"\7" + string(b"zero") + module("unheardof", 0, 0), 'in key "zero"'),
    ],
)
def test_a_modules_data_stops_the_start(dump, record, reason):
    dump.write_bytes(snapshot(PLAIN, record))
    assert reason in refusal_of(Server(dump.parent))


def test_the_checker_lists_all_that_a_snapshot_needs_and_tells_that_from_damage(dump):
    array = b"\x1c" + string(b"array") + b"\1\0\5\3" + string(b"x")
    documents = [b"\7" + string(name) + LATER_JSON for name in (b"a", b"b")]
    library = b"\xf5" + string(b"#!js name=lib\n")
    far = b"\xfe" + length(2_000_000) + PLAIN
    whole = snapshot(library, INDEX, documents[0], array, PLAIN, documents[1], far)
    dump.write_bytes(whole)
    status, report = check(dump)
    assert status == 3 and "sound snapshot, with 1 function libraries and 5 keys" in report
    assert lacked(report) == [
        "module data ft_index0 version 23 (search indexes), for 1 record",
        "module type ReJSON-RL version 9 (JSON), for 2 keys",
        "more databases than can be configured, for 1 key",
        'the function engine "#!JS", for 1 record',
    ]
    for damaged in (whole.replace(b"{}", b"[]"), whole[: whole.index(b"{}")]):
        dump.write_bytes(damaged)
        status, report = check(dump)
        assert status == 1 and "bad snapshot" in report


@pytest.mark.parametrize(
    "whole", [snapshot(PLAIN, version=15), snapshot(b"\x3c\1k\xff\xff"), snapshot(b"\xf3", PLAIN)]
)
def test_the_checksum_tells_a_newer_snapshot_from_a_damaged_one(dump, whole):
    dump.write_bytes(whole)
    status, report = check(dump)
    assert status == 3 and "is not supported" in report
    dump.write_bytes(whole.replace(b"\1k", b"\1K"))
    assert check(dump)[0] == 1


def test_the_checker_lists_all_that_a_log_needs_and_still_repairs_it(tmp_path):
    log = tmp_path / "appendonly.aof"
    commands = [
        ["GRAPH.QUERY", "a", "$", 1],
        ["SET", "k", "v"],
        ["graph.query", "b", "$", 1],
        ["XGROUP", "NOVEL", "k"],
        ["RESTORE", "c", 0, payload(7, LATER_JSON)],
        ["RESTORE", "d", 0, payload(0, string(b"v"))],
    ]
    whole = snapshot(INDEX) + b"".join(encode(*words) for words in commands)
    log.write_bytes(whole + b"*2\r\n")
    assert check(log)[0] == 1
    assert check(log, "--fix")[0] == 3 and log.read_bytes() == whole
    status, report = check(log)
    assert status == 3 and "sound log, with 6 commands" in report
    assert lacked(report)[1:] == [
        'a form of the command "XGROUP", for 1 call',
        'the command "GRAPH.QUERY", for 2 calls',
        "the type or version of a payload of RESTORE, for 1 call",
    ]
