"""Append-only logs pass between Cinnabar and real servers, in both directions."""

import subprocess

import pytest

from support.dataset import contents, fill
from support.logs import check, listed_files, manifest_of, rewrite
from support.server import peer_program

pytestmark = pytest.mark.parametrize("peer", ["redis", "valkey"])


def hand_over(start, server, peer):
    before = contents(server)
    server.stop()
    successor = start(peer, folder=server.folder, appendonly="yes")
    assert contents(successor) == before
    return successor


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_peer_continues_our_log_and_hands_it_back(start, peer, is_rewritten):
    ours = start(appendonly="yes")
    client = ours.connect()
    # A base that holds field deadlines is in Redis's format, which Valkey does not read.
    fill(client, timed_fields=peer == "redis" or not is_rewritten, extensions=False)
    if is_rewritten:
        rewrite(client)
    client.pipeline([("SPOP", "set700", 5), ("HINCRBYFLOAT", "hash3", "float", 0.1)])
    theirs = hand_over(start, ours, peer)
    theirs.connect().pipeline([["MULTI"], ["INCR", "number"], ["SPOP", "set700"], ["EXEC"]])
    ours = hand_over(start, theirs, None)
    ours.connect()("INCR", "number")
    hand_over(start, ours, peer).stop()
    subprocess.run([peer_program(peer, "check-aof"), manifest_of(ours)], check=True)


@pytest.mark.parametrize("base", ["none", "rdb", "commands"])
def test_we_load_a_peers_log(start, peer, base):
    preamble = "no" if base == "commands" else "yes"
    theirs = start(
        peer, appendonly="yes", aof_use_rdb_preamble=preamble, aof_timestamp_enabled="yes"
    )
    client = theirs.connect()
    fill(client, extensions=False)
    if base != "none":
        assert rewrite(client) == "ok"
    client("HINCRBYFLOAT", "timed3", 0, 1.5)
    ours = hand_over(start, theirs, None)
    assert "In the append-only log" not in ours.log()
    assert check(ours.folder)[0] == 0


def test_a_peer_may_cut_our_torn_write_and_go_on(start, peer):
    ours = start(appendonly="yes")
    ours.connect().pipeline([("SET", "whole", 1), ("SET", "torn", "x" * 200)])
    ours.stop()
    log = listed_files(ours)[-1]
    log.write_bytes(log.read_bytes()[:-100])
    theirs = start(peer, folder=ours.folder, appendonly="yes")
    theirs.connect()("INCR", "whole")
    assert hand_over(start, theirs, None).connect()("MGET", "whole", "torn") == [b"2", None]
