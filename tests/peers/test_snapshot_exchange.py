"""dump.rdb goes both ways between Cinnabar and its peers."""

import shutil

import pytest

from support import dataset


@pytest.fixture
def start_peer(start, tmp_path):
    def start_named(name, **settings):
        if name != "redis-7.0":
            return start(name, **settings)
        link = tmp_path / "redis-server"  # Debian's checker is the server under another name.
        if not link.exists():
            link.symlink_to(shutil.which("redis-check-rdb"))
        return start(binary=link, **settings)

    return start_named


def hand_over(source, start_target, timed_fields):
    client = source.connect()
    dataset.fill(client, timed_fields=timed_fields, extensions=False)
    expected = dataset.contents(source)
    assert client("SAVE") == "OK"
    source.stop()
    assert dataset.contents(start_target(folder=source.folder)) == expected


@pytest.mark.parametrize("peer", ["redis", "valkey", "redis-7.0"])
def test_we_load_theirs(start, start_peer, peer):
    hand_over(start_peer(peer), start, timed_fields=peer != "redis-7.0")


@pytest.mark.parametrize(
    ("peer", "timed_fields"),
    [("redis", True), ("redis", False), ("valkey", False), ("redis-7.0", False)],
)
def test_they_load_ours(start, start_peer, peer, timed_fields):
    hand_over(start(), lambda folder: start_peer(peer, folder=folder), timed_fields)


@pytest.mark.parametrize(("writer", "reader"), [("redis", None), (None, "redis")])
@pytest.mark.parametrize(("ranking", "usage"), [("lru", "IDLETIME"), ("lfu", "FREQ")])
def test_what_eviction_knows_goes_along(start, writer, reader, ranking, usage):
    settings = {"maxmemory_policy": f"allkeys-{ranking}", "lfu_decay_time": 0}
    first = start(peer=writer, **settings)
    client = first.connect()
    client("SET", "new", 1)
    client.pipeline([("RESTORE", "old", 0, client("DUMP", "new"), usage, 200), ("SAVE",)])
    first.stop()
    client = start(peer=reader, folder=first.folder, **settings).connect()
    assert client("OBJECT", usage, "new") < 199 <= client("OBJECT", usage, "old")
