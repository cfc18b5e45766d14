"""Replicas, the links between them, and Sentinels, all on loopback."""

import contextlib
import random
import socket
import threading

from generators import families
from generators.grammar import generate
from support.resp import Connection
from support.server import Server, peer_program, wait_until

HOST = "127.0.0.1"
SERVICE = "cinnabar"


def info(server, *sections):
    with Connection(server.port) as client:
        return client.info(*sections)


def follow(replica, master):
    """`master` is anything with a port."""
    assert replica.connect()("REPLICAOF", HOST, master.port) == "OK"
    return replica


def position(server):
    fields = info(server, "replication")
    assert not fields.get("replication_halted"), fields["master_link_error"]
    is_linked = fields.get("master_link_status", "up") == "up"
    return is_linked and (fields["master_replid"], fields["master_repl_offset"])


def settle(master, *replicas):
    """Waits until each replica has all that the master has."""
    for replica in replicas:
        wait_until(lambda: position(replica) == position(master) is not False)  # noqa: B023


def syncs(server):
    """How many full and partial syncs it has served."""
    fields = info(server, "stats")
    return fields["sync_full"], fields["sync_partial_ok"]


def write_at_random(server, seed, steps, names=None):
    """Runs generated commands of every family, or of those named."""
    chosen = [family for name, family in families().items() if not names or name in names]
    commands = [words for words, _ in generate(chosen, random.Random(seed), steps)]
    with Connection(server.port) as client:
        for first in range(0, len(commands), 200):
            client.pipeline(commands[first : first + 200])


class Link:
    """A way to a server that can be cut. `allowance` limits the bytes back on each use."""

    def __init__(self, server, allowance=None):
        self.server, self.allowance = server, allowance
        self.listener = socket.create_server((HOST, 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = []
        self.is_open = True
        self.is_silent = False  # It drops what the server sends, and stays connected.
        self.last_request = None  # It falls silent once it has carried these bytes.
        self.uses = 0
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while near := self.listener.accept()[0]:
                self.join(near)

    def join(self, near):
        try:
            far = socket.create_connection((HOST, self.server.port))
        except OSError:
            near.close()
            return
        self.sockets += [near, far]
        self.uses += 1
        for ends in [(near, far, None, False), (far, near, self.allowance, True)]:
            threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink, left, is_back):
        with contextlib.suppress(OSError):
            while left != 0 and (data := source.recv(left or 65536)) and self.is_open:
                if self.last_request and self.last_request in data:
                    self.is_silent = True
                if not (is_back and self.is_silent):
                    sink.sendall(data)
                left = left and left - len(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()

    def cut(self):
        self.is_open = False
        while self.sockets:
            with contextlib.suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_open = True


def sentinel(folder, master, down_after_ms):
    """A stock Sentinel, not yet started, of which two must agree."""
    folder.mkdir(parents=True)
    config = folder / "sentinel.conf"
    config.write_text(
        f"sentinel monitor {SERVICE} {HOST} {master.port} 2\n"
        f"sentinel down-after-milliseconds {SERVICE} {down_after_ms}\n"
        f"sentinel failover-timeout {SERVICE} {down_after_ms * 3}\n"
    )
    return Server(folder, peer_program("redis", "sentinel"), config, save=None)
