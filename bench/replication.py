"""Does a replica keep up with a one-core master, and how long does a full sync take?

The master has the first CPU to itself. The replica gets the last, which it shares with the load.
So the replica's own speed is also measured, on a stream that has piled up while it was stopped.
A replica with a core of its own keeps up if it needs less CPU for each write than its master.
"""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import HOST, LOAD_CPU, Server, contestants, running, seconds_until
from .speed import SET, STRINGS
from .table import Table

WRITES = 2_000_000
# A peer must neither idle before a sync nor drop the replica that is stopped on purpose.
FLAGS = ["--repl-diskless-sync-delay", "0", "--client-output-buffer-limit", "replica 0 0 0"]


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


def measure(program: Path) -> dict[str, float]:
    with running(program, *FLAGS) as master, running(program, *FLAGS, cpus=LOAD_CPU) as replica:
        master.fill(STRINGS)
        replica.ask(f"REPLICAOF {HOST} {master.port}")
        sync = seconds_until(lambda: replica.field("replication", "master_link_status") == "up")
        figures = {"Full sync of 2M keys, ms": sync * 1e3, **follow(master, replica)}

        replica.process.send_signal(signal.SIGSTOP)
        write(master)
        replica.process.send_signal(signal.SIGCONT)
        catching_up = seconds_until(lambda: offset(replica) == offset(master))
        figures["A piled-up SET on the replica, ns"] = catching_up / WRITES * 1e9
        figures["Full syncs"] = int(master.field("stats", "sync_full"))
        return figures


def replication() -> None:
    """A full sync, and a replica under full SET load."""
    Table("Figure").add_columns([measure(program) for program in contestants()])
