"""Failover: how soon a replica takes over, and what lossless mode costs."""

import contextlib
import statistics
import time
from collections.abc import Iterator, Sequence
from operator import truediv
from pathlib import Path

from .etcd import running_etcd
from .harness import (
    CINNABAR,
    CPUS,
    HOST,
    LOAD_CPU,
    ROUNDS,
    SERVER_CPU,
    Server,
    free_port,
    peer_program,
    running,
    seconds_until,
)
from .nodes import Link, Refusal, running_cluster, tell
from .speed import SET, STRINGS
from .table import Table

REDIS_ROUNDS = 2  # Each takes 20 s.
SYNC_AT_ONCE = "--repl-diskless-sync-delay", 0


def is_ready_to_take_over(replica: Server) -> bool:
    fields = replica.ask("INFO replication")
    return "master_link_status:up" in fields and "failover_eligible:0" not in fields


def takes_write(server: Server) -> bool:
    with contextlib.suppress(Refusal, OSError):
        return bool(tell(server, "SET b 1") == "OK")  # In the first master's slots.
    return False


def takeover_seconds(master: Server, replica: Server) -> float:
    seconds_until(lambda: is_ready_to_take_over(replica) and takes_write(master))
    time.sleep(1 + time.monotonic() % 0.1)  # Gossip spreads, and the kill falls anywhere in a ping.
    start = time.monotonic()
    master.kill()
    seconds_until(lambda: takes_write(replica))
    return time.monotonic() - start


def follows(replica: Server, master: Server) -> bool:
    with contextlib.suppress(Refusal):
        return bool(tell(replica, f"CLUSTER REPLICATE {tell(master, 'CLUSTER MYID')}") == "OK")
    return False


def cluster_takeover_seconds(program: Path, *flags: object) -> float:
    mode = "--cluster-enabled", "yes", "--cluster-port", (bus_port := free_port())
    with (
        running_cluster(program, 3, *flags) as (master, *voters),
        running(program, *mode, *flags, cpus=CPUS) as replica,
    ):
        tell(master, f"CLUSTER MEET {HOST} {replica.port} {bus_port}")
        seconds_until(lambda: follows(replica, master))
        # Redis's masters vote only for a replica that they know of.
        seconds_until(lambda: all("slave" in tell(voter, "CLUSTER NODES") for voter in voters))
        return takeover_seconds(master, replica)


@contextlib.contextmanager
def running_group(
    url: str, *flags: object, cpus: Sequence[Sequence[int]] = (CPUS, CPUS)
) -> Iterator[list[Server]]:
    """The master comes first, and there is a member for each list of CPUs."""
    flags = "--cluster-etcd", url, "--cluster-group", free_port(), *flags
    with contextlib.ExitStack() as stack:
        members = [stack.enter_context(running(CINNABAR, *flags, cpus=own)) for own in cpus]
        seconds_until(lambda: all(map(is_ready_to_take_over, members[1:])))
        yield members


def group_takeover_seconds(url: str, *flags: object) -> float:
    with running_group(url, *flags) as (master, replica):
        return takeover_seconds(master, replica)


def failover_time() -> None:
    """From kill -9 of a master to the next acknowledged write, at default settings."""
    table = Table("Seconds", ["Median", "Worst"])

    def add(name: str, seconds: Sequence[float]) -> None:
        table.add(name, [statistics.median(seconds), max(seconds)])

    with running_etcd() as etcd:
        for mode, lossless in ("asynchronous", "no"), ("lossless", "yes"):
            flags = "--cluster-lossless", lossless
            in_cluster = "--cluster-etcd", etcd.url, *flags, "--cluster-etcd-prefix"
            add(
                f"Cluster, {mode}",
                [
                    cluster_takeover_seconds(CINNABAR, *in_cluster, mode + str(n))
                    for n in range(ROUNDS)
                ],
            )
            add(f"Group, {mode}", [group_takeover_seconds(etcd.url, *flags) for _ in range(ROUNDS)])
    redis = peer_program("redis")
    add(
        "Redis Cluster",
        [cluster_takeover_seconds(redis, *SYNC_AT_ONCE) for _ in range(REDIS_ROUNDS)],
    )


@contextlib.contextmanager
def running_pair(program: Path, cpus: Sequence[Sequence[int]]) -> Iterator[Server]:
    """A master with a plain replica."""
    with (
        running(program, *SYNC_AT_ONCE, cpus=cpus[0]) as master,
        running(program, "--replicaof", HOST, master.port, cpus=cpus[1]) as replica,
    ):
        seconds_until(lambda: is_ready_to_take_over(replica))
        yield master


def catch_up(master: Server) -> None:
    """So that no turn leaves work for the next."""
    with contextlib.closing(Link(master)) as link:
        link("SET drained 1")
        link("WAIT 1 0")


def compare_rates(table: Table, url: str, placement: str, cpus: Sequence[Sequence[int]]) -> None:
    with (
        running_group(url, "--cluster-lossless", "yes", cpus=cpus) as (lossless, _),
        running_group(url, cpus=cpus) as (asynchronous, _),
        running_pair(CINNABAR, cpus) as plain,
    ):
        masters = [lossless, asynchronous, plain]
        for master in masters:
            master.fill(STRINGS)
        for links, pipeline in (50, 32), (50, 1), (1, 1000), (1, 16):
            rates: list[list[float]] = [[] for _ in masters]
            for _ in range(ROUNDS):
                for master, own in zip(masters, rates, strict=True):
                    own.append(1e6 / master.load(links, pipeline, "0.5s", SET).ns)
                    catch_up(master)
            share = min(statistics.median(map(truediv, rates[0], other)) for other in rates[1:])
            name = (
                f"{links} {'client' if links == 1 else 'clients'}, pipeline {pipeline}, {placement}"
            )
            table.add(name, [statistics.median(own) for own in rates], f"{share:.0%}")
        if lossless.field("replication", "failover_eligible_replicas") != "1":
            raise SystemExit("the lossless master has dropped its replica")


def compare_latency(url: str) -> None:
    """WAIT goes in the same packet as its SET, which is the best case for it."""
    table = Table("Microseconds for one client's SET", ["Mean", "p99.9"])
    waited = f"{SET} ; WAIT 1 0"
    with (
        running_group(url, "--cluster-lossless", "yes") as (lossless, _),
        running_group(url) as (asynchronous, _),
        running_pair(peer_program("redis"), (CPUS, CPUS)) as redis,
    ):
        rows = [
            ("Cinnabar, lossless", lossless, SET),
            ("Redis 8.8, with WAIT 1 0", redis, waited),
            ("Cinnabar, asynchronous", asynchronous, SET),
            ("Redis 8.8, asynchronous", redis, SET),
        ]
        rounds = [
            [master.load(1, 1, "0.25s", template) for _, master, template in rows]
            for _ in range(2 * ROUNDS)
        ]
    for (name, _, template), runs in zip(rows, zip(*rounds, strict=True), strict=True):
        commands = template.count(";") + 1
        mean_us = statistics.median(run.ns * commands / 1000 for run in runs)
        table.add(name, [mean_us, statistics.median(run.p999_us for run in runs)])


def failover_cost() -> None:
    """SET with one replica: in a lossless group, in an asynchronous one, and with REPLICAOF.

    Pinned, the master has the first CPU, and the replica shares the last with the load. The share
    is the median of the rounds' ratios to the faster of the other two.
    """
    with running_etcd() as etcd:
        table = Table("Thousands a second", ["Lossless", "Asynchronous", "REPLICAOF", "Share"])
        compare_rates(table, etcd.url, "default threads", (CPUS, CPUS))
        compare_rates(table, etcd.url, "pinned", (SERVER_CPU, LOAD_CPU))
        compare_latency(etcd.url)
