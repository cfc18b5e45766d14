"""Stock Sentinels fail Cinnabar over, and twemproxy shards it."""

import contextlib
import subprocess
import threading
from pathlib import Path

import redis
from redis.sentinel import Sentinel

from support.dataset import contents, pairs
from support.replication import HOST, SERVICE, info, sentinel, settle
from support.resp import Connection
from support.server import ROOT, free_port, in_parallel, wait_until


def knows_everyone(watcher):
    with Connection(watcher.port) as client:
        master = pairs(client("SENTINEL", "MASTER", SERVICE))
        replicas = map(pairs, client("SENTINEL", "REPLICAS", SERVICE))
    linked = [replica for replica in replicas if replica[b"master-link-status"] == b"ok"]
    return master[b"num-other-sentinels"] == b"2" and len(linked) == 2


def test_sentinels_fail_over_a_killed_master(start, tmp_path, request):
    master = start()
    replicas = [start(replicaof=f"{HOST} {master.port}") for _ in range(2)]
    settle(master, *replicas)
    watchers = [sentinel(tmp_path / f"sentinel{i}", master, down_after_ms=1000) for i in range(3)]
    for watcher in watchers:
        request.addfinalizer(watcher.start().stop)
    wait_until(lambda: all(map(knows_everyone, watchers)))
    finder = Sentinel([(HOST, watcher.port) for watcher in watchers], socket_timeout=5)
    confirmed, finished = [], threading.Event()

    def write():
        client, number = finder.master_for(SERVICE), 0
        while not finished.wait(0.002):
            number += 1
            with contextlib.suppress(redis.ConnectionError, redis.TimeoutError):
                if client.pipeline(False).sadd("numbers", number).wait(2, 100).execute()[1] == 2:
                    confirmed.append(number)

    def kill_and_rejoin():
        try:
            wait_until(lambda: len(confirmed) > 100)
            master.kill()
            wait_until(lambda: all(names_another_master(watcher) for watcher in watchers))
            before = len(confirmed)
            master.start()
            wait_until(lambda: len(confirmed) > before + 100)
        finally:
            finished.set()

    def names_another_master(watcher):
        with Connection(watcher.port) as client:
            return int(client("SENTINEL", "GET-MASTER-ADDR-BY-NAME", SERVICE)[1]) != master.port

    in_parallel(write, kill_and_rejoin)
    for watcher in watchers:
        watcher.stop()  # Whenever one reconfigures a server, it disconnects that server's clients.
    [heir] = [replica for replica in replicas if info(replica)["role"] == "master"]
    assert info(master)["master_port"] == heir.port
    settle(heir, master)
    assert set(confirmed) <= {int(number) for number in heir.connect()("SMEMBERS", "numbers")}
    assert contents(master) == contents(heir)


def test_three_servers_share_a_workload_behind_twemproxy(start, tmp_path, request):
    script = [ROOT / "scripts/debian-program", "nutcracker", "libyaml-0-2"]
    root = subprocess.check_output(script, text=True).strip()
    shards, port = [start() for _ in range(3)], free_port()
    config = tmp_path / "twemproxy.yml"
    config.write_text(
        f"pool:\n  listen: {HOST}:{port}\n  redis: true\n  hash_tag: '{{}}'\n  servers:\n"
        + "".join(f"    - {HOST}:{shard.port}:1 shard{i}\n" for i, shard in enumerate(shards))
    )
    statistics = ["-a", HOST, "-s", str(free_port())]
    proxy = subprocess.Popen(
        [f"{root}/usr/sbin/nutcracker", "-c", config, "-o", tmp_path / "log", *statistics],
        env={"LD_LIBRARY_PATH": str(next(Path(root).glob("usr/lib/*-linux-gnu")))},
    )
    request.addfinalizer(lambda: (proxy.terminate(), proxy.wait()))

    def connect():
        assert proxy.poll() is None
        with contextlib.suppress(OSError):
            return Connection(port)

    keys = [f"{number}:count" for number in range(3000)]

    def work():
        with wait_until(connect) as client:
            client.pipeline(("INCR", key) for key in keys)

    in_parallel(work, work, work)
    with connect() as client:
        assert client("MGET", *keys) == [b"3"] * len(keys)
        client("RPUSH", "{job}:waiting", "first")
        assert client("RPOPLPUSH", "{job}:waiting", "{job}:taken") == b"first"
    sizes = [shard.connect()("DBSIZE") for shard in shards]
    assert sum(sizes) == len(keys) + 1
    assert min(sizes) > len(keys) / 6
