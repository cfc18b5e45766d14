"""A server that is still loading. Its snapshot is a pipe, so the test decides when that ends."""

import os
import resource

import pytest

from support.resp import Error
from support.server import Server, wait_until

KEYS = 20_000
LOADING = Error("LOADING Redis is loading the dataset in memory")


class SlowStart:
    def __init__(self, folder, snapshot):
        folder.mkdir()
        os.mkfifo(folder / "dump.rdb")
        self.pid_file = folder / "pid"
        self.server = Server(folder, pidfile=self.pid_file)
        self.server.launch()
        wait_until(self.server.ping)
        self.client = self.server.connect()
        self.pipe = (folder / "dump.rdb").open("wb")
        self.pipe.write(snapshot[:-100])
        self.pipe.flush()
        self.rest = snapshot[-100:]

    def finish(self):
        with self.pipe:
            self.pipe.write(self.rest)
        while self.client("PING") == LOADING:
            continue


@pytest.fixture
def slow(server, client, tmp_path):
    client.pipeline([["SET", f"key:{i}", os.urandom(100)] for i in range(KEYS)] + [["SAVE"]])
    slow = SlowStart(tmp_path / "slow", (server.folder / "dump.rdb").read_bytes())
    yield slow
    slow.server.stop()
    slow.pipe.close()


def test_clients_are_told_to_wait_and_see_the_progress(slow):
    client = slow.client
    assert client.pipeline([["GET", "key:0"], ["SET", "k", 1], ["DBSIZE"]]) == [LOADING] * 3
    assert client("SELECT", 0) == "OK"
    assert client.info("persistence")["loading"] == 1
    wait_until(lambda: client.info("persistence")["loading_loaded_bytes"] > 0)
    slow.finish()
    assert client.info("persistence")["loading"] == 0
    assert client("DBSIZE") == KEYS


def test_pid_file_is_there_by_the_first_answer(slow):
    slow.finish()
    assert int(slow.pid_file.read_text()) == slow.server.process.pid


def test_running_out_of_descriptors_meanwhile_is_survived(slow, server):
    pid = slow.server.process.pid
    limit = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, limit[1]))
    slow.finish()
    assert slow.client("REPLICAOF", "127.0.0.1", server.port) == "OK"
    wait_until(lambda: "No link to master" in slow.server.log())
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limit)
    wait_until(lambda: slow.client.info("replication")["master_link_status"] == "up")


def test_shutdown_leaves_the_snapshot_alone(slow):
    slow.client("CONFIG", "SET", "save", "1 1")
    slow.server.stop()
    assert (slow.server.folder / "dump.rdb").is_fifo()
