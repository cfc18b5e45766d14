"""Does a replica keep up with a one-core master, and how long does a full sync take?

The master has the first CPU to itself. The replica gets the last, which it shares with the load.
So the replica's own speed is also measured, on a stream that has piled up while it was stopped.
A replica with a core of its own keeps up if it needs less CPU for each write than its master.
"""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .harness import (
    CINNABAR,
    CPUS,
    HOST,
    LOAD_CPU,
    Fill,
    Server,
    contestants,
    in_turns,
    running,
    seconds_until,
)
from .speed import SET, STRINGS
from .table import Comparison, Table

WRITES = 2_000_000
# A peer must neither idle before a sync nor drop the replica that is stopped on purpose.
FLAGS = ["--repl-diskless-sync-delay", "0", "--client-output-buffer-limit", "replica 0 0 0"]
PILES = [
    ("SET", STRINGS, SET),
    (
        "ZINCRBY, on 1,000 sorted sets",
        Fill(1_000_000, "ZADD z:{r:1000} 1{r:1000} m{r:1000}"),
        "ZINCRBY z:{r:1000} {r:100} m{r:1000}",
    ),
]


def offset(server: Server) -> int:
    return int(server.field("replication", "master_repl_offset"))


def write(master: Server) -> float:
    return master.load(50, 32, WRITES, SET).ns


def follow(master: Server, replica: Server) -> dict[str, float]:
    before, lag = [master.cpu_seconds(), replica.cpu_seconds()], 0
    with ThreadPoolExecutor() as pool:
        load = pool.submit(write, master)
        while not load.done():
            lag = max(lag, offset(master) - offset(replica))
            time.sleep(0.05)
    seconds_until(lambda: offset(replica) == offset(master))
    return {
        "SET with a replica, ns": load.result(),
        "Its CPU on the master, ns": (master.cpu_seconds() - before[0]) / WRITES * 1e9,
        "Its CPU on the replica, ns": (replica.cpu_seconds() - before[1]) / WRITES * 1e9,
        "Greatest lag, MB": lag / 1e6,
    }


def piled_up_ns(master: Server, replica: Server, template: str) -> float:
    seconds_until(lambda: offset(replica) == offset(master))
    replica.process.send_signal(signal.SIGSTOP)
    master.load(50, 32, WRITES, template)
    replica.process.send_signal(signal.SIGCONT)
    return seconds_until(lambda: offset(replica) == offset(master)) / WRITES * 1e9


def attach(replica: Server, master: Server) -> float:
    replica.ask(f"REPLICAOF {HOST} {master.port}")
    return seconds_until(lambda: replica.field("replication", "master_link_status") == "up")


def measure(program: Path) -> dict[str, float]:
    with running(program, *FLAGS) as master, running(program, *FLAGS, cpus=LOAD_CPU) as replica:
        master.fill(STRINGS)
        sync = attach(replica, master)
        figures = {"Full sync of 2M keys, ms": sync * 1e3, **follow(master, replica)}
        figures["A piled-up SET on the replica, ns"] = piled_up_ns(master, replica, SET)
        figures["Full syncs"] = int(master.field("stats", "sync_full"))
        return figures


def catch_up_ns(threads: int, fill: Fill, template: str) -> float:
    with (
        running(CINNABAR) as master,
        running(CINNABAR, "--threads", threads, cpus=CPUS) as replica,
    ):
        master.fill(fill)
        attach(replica, master)
        return in_turns([partial(piled_up_ns, master, replica, template)], rounds=3)[0]


def replication() -> None:
    """A full sync, and a replica under full SET load."""
    Table("Figure").add_columns([measure(program) for program in contestants()])
    table = Comparison("ns a piled-up write", ["Two workers", "One worker"])
    for name, fill, template in PILES:
        table.add(name, [catch_up_ns(threads, fill, template) for threads in (2, 1)])
