"""Servers in cluster mode, and clusters of them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .harness import CPUS, HOST, Server, free_port, running, seconds_until

SLOTS = 16384


class Refusal(Exception):
    """An error reply."""


class Link:
    """A lasting connection, on which asking costs the server less than with `Server.ask`."""

    def __init__(self, server: Server) -> None:
        self.socket = server.connect()
        self.replies = self.socket.makefile("rb")

    def __call__(self, command: str) -> Any:
        self.socket.sendall(f"{command}\r\n".encode())
        return self.read()

    def read(self) -> Any:
        line = self.replies.readline().decode()
        if not line:
            raise ConnectionResetError("the server closed the connection")
        kind, rest = line[0], line[1:-2]
        if kind == "-":
            raise Refusal(rest)
        if kind == "*":
            return [self.read() for _ in range(int(rest))]
        if kind == "$":
            return None if rest == "-1" else self.replies.read(int(rest) + 2)[:-2].decode()
        return rest

    def close(self) -> None:
        self.replies.close()
        self.socket.close()


def cluster_info(server: Server) -> dict[str, str]:
    return dict(line.split(":", 1) for line in server.ask("CLUSTER INFO").splitlines())


def is_serving(server: Server, nodes: int = 1) -> bool:
    info = cluster_info(server)
    return info["cluster_state"] == "ok" and int(info["cluster_known_nodes"]) == nodes


def tell(server: Server, command: str) -> Any:
    with contextlib.closing(Link(server)) as link:
        return link(command)


def family_cpu_seconds(server: Server) -> float:
    """With its ended children's, for Redis forks to move slots. This does not wake the server."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def running_cluster(program: Path, masters: int, *flags: object) -> Iterator[list[Server]]:
    """The masters share the slots evenly and in order. None is pinned."""
    with contextlib.ExitStack() as stack:
        servers: list[Server] = []
        addresses: list[str] = []
        for number in range(masters):
            bus_port = free_port()
            mode = "--cluster-enabled", "yes", "--cluster-port", bus_port
            server = stack.enter_context(running(program, *mode, *flags, cpus=CPUS))
            first, after = (part * SLOTS // masters for part in (number, number + 1))
            tell(server, f"CLUSTER SET-CONFIG-EPOCH {number + 1}")
            tell(server, f"CLUSTER ADDSLOTSRANGE {first} {after - 1}")
            addresses.append(f"{HOST} {server.port} {bus_port}")
            if servers:
                tell(server, f"CLUSTER MEET {addresses[0]}")
            servers.append(server)
        seconds_until(lambda: all(is_serving(server, masters) for server in servers))
        yield servers
