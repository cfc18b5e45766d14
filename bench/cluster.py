"""Cluster mode: moving slots, what the mode costs one node, and many nodes on one etcd.

CLUSTER_KEYS (1,000,000) and CLUSTER_NODES (100) in the environment choose other sizes.
"""

import binascii
import contextlib
import itertools
import os
import random
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .etcd import Etcd, running_etcd
from .harness import (
    CINNABAR,
    CPUS,
    HOST,
    ROUNDS,
    SERVER_CPU,
    Fill,
    Server,
    peer_program,
    running,
    seconds_until,
)
from .memory import growth_each
from .nodes import (
    SLOTS,
    Link,
    Refusal,
    cluster_info,
    family_cpu_seconds,
    is_serving,
    running_cluster,
    tell,
)
from .table import Table

KEYS = int(os.environ.get("CLUSTER_KEYS", "1000000"))
NODES = int(os.environ.get("CLUSTER_NODES", "100"))
MOVED_SLOTS = 4096
RESHARDED_SLOTS = 500
BATCH = 1000


def medians(rounds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}


# Moving slots


def moving_keys(slots: int = MOVED_SLOTS) -> Iterator[bytes]:
    """Of 16 bytes. The load generator cannot keep to some slots."""
    keys = (b"key:%012d" % number for number in itertools.count())
    return (key for key in keys if binascii.crc_hqx(key, 0) % SLOTS < slots)


def moving_sets(count: int = KEYS, slots: int = MOVED_SLOTS) -> list[bytes]:
    values = random.Random(1)
    request = b"*3\r\n$3\r\nSET\r\n$16\r\n%s\r\n$100\r\n%s\r\n"
    keys = itertools.islice(moving_keys(slots), count)
    return [request % (key, values.randbytes(50).hex().encode()) for key in keys]


def send_all(server: Server, sets: Sequence[bytes]) -> None:
    with contextlib.closing(Link(server)) as link:
        for start in range(0, len(sets), BATCH):
            batch = sets[start : start + BATCH]
            link.socket.sendall(b"".join(batch))
            for _ in batch:
                link.read()


def longest_write_seconds(owners: Sequence[Server], finished: threading.Event) -> float:
    """Writes to a moving slot each millisecond. Following a redirection counts as waiting."""
    write, longest = f"SET {next(moving_keys()).decode()} {'v' * 100}", 0.0
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(contextlib.closing(Link(owner))) for owner in owners]
        while not finished.wait(0.001):
            start = time.monotonic()
            while is_redirected(links[0], write):
                links.reverse()
            longest = max(longest, time.monotonic() - start)
    return longest


def is_redirected(link: Link, command: str) -> bool:
    try:
        link(command)
    except Refusal as refusal:
        if str(refusal).startswith("MOVED"):
            return True
        raise
    return False


def import_seconds(target: Server) -> float:
    def is_complete() -> bool:
        [words] = link(f"CLUSTER MIGRATION STATUS ID {task}")
        status = dict(zip(words[::2], words[1::2], strict=True))
        if status["state"] in ("failed", "canceled"):
            raise SystemExit(f"the slots did not move: {status}")
        return bool(status["state"] == "completed")

    with contextlib.closing(Link(target)) as link:
        start = time.monotonic()
        task = link(f"CLUSTER MIGRATION IMPORT 0 {MOVED_SLOTS - 1}")
        seconds_until(is_complete)
        return time.monotonic() - start


def is_idle(server: Server) -> bool:
    before = family_cpu_seconds(server)
    time.sleep(0.25)
    return family_cpu_seconds(server) - before < 0.02


def move(program: Path, sets: Sequence[bytes], *flags: object) -> dict[str, float]:
    """The CPU time includes what the source spends afterwards on freeing the keys."""
    with running_cluster(program, 2, *flags) as pair, ThreadPoolExecutor() as pool:
        source, target = pair
        send_all(source, sets)
        seconds_until(lambda: all(map(is_idle, pair)))
        before, finished = [*map(family_cpu_seconds, pair)], threading.Event()
        writer = pool.submit(longest_write_seconds, pair, finished)
        try:
            elapsed = import_seconds(target)
            seconds_until(lambda: source.count() == 0)
            time.sleep(0.05)  # The writer has yet to be redirected.
        finally:
            finished.set()
        seconds_until(lambda: all(map(is_idle, pair)))
        if target.count() != len(sets):
            raise SystemExit(f"{target.count():,} of {len(sets):,} keys arrived")
        spent = [family_cpu_seconds(each) - had for each, had in zip(pair, before, strict=True)]
        return {
            "Wall time": elapsed * 1e3,
            "CPU time of the source": spent[0] * 1e3,
            "CPU time of the target": spent[1] * 1e3,
            "CPU time of both": sum(spent) * 1e3,
            "Longest wait of a writer": writer.result() * 1e3,
        }


def cluster_move() -> None:
    """Moving 4,096 slots atomically. The aim is at most two thirds of Redis's wall time."""
    sets, ours, theirs = moving_sets(), [], []
    for _ in range(max(1, ROUNDS // 2)):
        with running_etcd() as etcd:
            ours.append(move(CINNABAR, sets, "--cluster-etcd", etcd.url))
        theirs.append(move(peer_program("redis"), sets))
    table = Table(f"ms for {KEYS:,} keys", ["Cinnabar", "Redis 8.8", "Share"])
    for name, figure in medians(ours).items():
        redis = medians(theirs)[name]
        table.add(name, [figure, redis], f"{figure / redis:.0%}" if redis else "")


def reshard_ms(program: Path, sets: Sequence[bytes], *flags: object) -> float:
    """A slot's share of the time that redis-cli takes, in a cluster of three masters."""
    with running_cluster(program, 3, *flags) as (source, target, _):
        send_all(source, sets)
        words = [peer_program("redis", "cli"), "--cluster", "reshard", f"{HOST}:{source.port}"]
        words += ["--cluster-from", tell(source, "CLUSTER MYID")]
        words += ["--cluster-to", tell(target, "CLUSTER MYID")]
        words += ["--cluster-slots", str(RESHARDED_SLOTS), "--cluster-yes"]
        start = time.monotonic()
        subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, check=True)
        elapsed = time.monotonic() - start
        if target.count() != len(sets):
            raise SystemExit(f"{target.count():,} of {len(sets):,} keys arrived")
        return elapsed * 1e3 / RESHARDED_SLOTS


def cluster_reshard() -> None:
    """Classic migration, as `redis-cli --cluster reshard` drives it."""
    table = Table("ms a slot", ["Cinnabar", "Redis 8.8", "Ratio"])
    for keys in (0, 25, 250):
        sets, ours, theirs = moving_sets(keys * RESHARDED_SLOTS, RESHARDED_SLOTS), [], []
        for _ in range(max(1, ROUNDS // 2)):
            with running_etcd() as etcd:
                ours.append(reshard_ms(CINNABAR, sets, "--cluster-etcd", etcd.url))
            theirs.append(reshard_ms(peer_program("redis"), sets))
        own, redis = statistics.median(ours), statistics.median(theirs)
        table.add(f"{keys} keys in each", [own, redis], f"{redis / own:.2f}")


# One node that has every slot


class Cost(NamedTuple):
    wall_ns: float
    cpu_ns: float


@contextlib.contextmanager
def sole_node(cpus: Sequence[int] = SERVER_CPU) -> Iterator[Server]:
    flags = "--cluster-enabled", "yes", "--cluster-claim-all-slots", "yes"
    with running(CINNABAR, *flags, cpus=cpus) as server:
        seconds_until(lambda: is_serving(server))
        yield server


def key_among(count: int, kind: str) -> str:
    """A template for keys of 16 bytes."""
    return "key:".ljust(16 - len(str(count - 1)), "0") + f"{{{kind}:{count}}}"


def strings(count: int) -> Fill:
    return Fill(count, f"SET {key_among(count, 'i')} {{v:16}}")


def costs_in_turns(servers: Sequence[Server], pipeline: int, template: str) -> list[list[Cost]]:
    """Many short turns, in each possible order, so that drift falls on every server alike."""
    costs: dict[Server, list[Cost]] = {server: [] for server in servers}
    for order in itertools.islice(itertools.cycle(itertools.permutations(servers)), 3 * ROUNDS):
        for server in order:
            before = server.cpu_seconds()
            run = server.load(50, pipeline, "0.2s", template)
            costs[server].append(Cost(run.ns, (server.cpu_seconds() - before) / run.commands * 1e9))
    return list(costs.values())


def relative_speed(costs: Sequence[float], baseline: Sequence[float]) -> str:
    """Each turn is compared with the baseline's in the same round."""
    return f"{statistics.median(b / cost for cost, b in zip(costs, baseline, strict=True)):.1%}"


def compare_speed(table: Table, placement: str, cpus: Sequence[int]) -> None:
    """A second standalone server shows how far two equal ones differ."""
    key = key_among(KEYS, "r")
    with (
        sole_node(cpus) as node,
        running(CINNABAR, cpus=cpus) as standalone,
        running(CINNABAR, cpus=cpus) as control,
    ):
        servers = [node, standalone, control]
        for server in servers:
            server.fill(strings(KEYS))
        for pipeline, template in itertools.product((32, 1), (f"GET {key}", f"SET {key} {{v:16}}")):
            costs = costs_in_turns(servers, pipeline, template)
            wall = [[cost.wall_ns for cost in turns] for turns in costs]
            cpu = [[cost.cpu_ns for cost in turns] for turns in costs]
            table.add(
                f"{template.split()[0]}, pipeline {pipeline}, {placement}",
                [statistics.median(wall[0]), statistics.median(wall[1])],
                relative_speed(wall[0], wall[1]),
                relative_speed(cpu[0], cpu[1]),
                relative_speed(wall[2], wall[1]),
            )


def compare_memory() -> None:
    table = Table("Resident", ["Cluster mode", "Standalone", "More"])

    def add(name: str, figures: Sequence[float]) -> None:
        table.add(name, figures, f"{figures[0] / figures[1] - 1:+.1%}")

    with sole_node() as node, running(CINNABAR) as standalone:
        add("MB when empty", [each.resident_bytes() / 1e6 for each in (node, standalone)])
    for count in (KEYS, 3 * KEYS, 10 * KEYS):
        with sole_node() as node, running(CINNABAR) as standalone:
            growth = [growth_each(each, strings(count)) for each in (node, standalone)]
            add(f"Bytes a key, at {count:,}", growth)


def cluster_node() -> None:
    """One node with every slot. The aim is 95% of standalone speed, in at most 5% more memory."""
    columns = ["Cluster mode", "Standalone", "Speed", "By CPU time", "A second standalone"]
    table = Table("ns a command", columns)
    compare_speed(table, "one core", SERVER_CPU)
    compare_speed(table, "default threads", CPUS)
    compare_memory()


# Many nodes on one etcd


def spread_ms(nodes: Sequence[Server], slot: int) -> dict[str, float]:
    """Gives a slot to the last node. Each says later when it knew, so nobody polls meanwhile."""

    def version(node: Server) -> str:
        return cluster_info(node)["cluster_map_version"]

    before = {node: version(node) for node in nodes}
    with contextlib.closing(Link(nodes[-1])) as owner:
        change = f"CLUSTER SETSLOT {slot} NODE {owner('CLUSTER MYID')}"
        asked = time.time()
        owner(change)
        answered = time.time()
    time.sleep(1)
    seconds_until(lambda: all(version(node) != before[node] for node in nodes))
    applied = [int(cluster_info(node)["cluster_map_applied_unix_us"]) / 1e6 for node in nodes]
    return {
        "The command's reply": (answered - asked) * 1e3,
        "Half of the nodes have the change": (statistics.median(applied) - asked) * 1e3,
        "All of them have it": (max(applied) - asked) * 1e3,
    }


def at_rest(etcd: Etcd, nodes: Sequence[Server]) -> dict[str, float]:
    def reading() -> dict[str, float]:
        return etcd.metrics() | {"nodes": sum(map(family_cpu_seconds, nodes)), "time": time.time()}

    def rate(name: str) -> float:
        return (after[name] - before[name]) / (after["time"] - before["time"])

    before = reading()
    time.sleep(3 * ROUNDS)
    after = reading()
    return {
        # Unlike the count of calls, this includes each request on a stream, such as a keep-alive.
        "etcd's requests a second": rate("grpc_server_msg_received_total"),
        "etcd's CPU, % of a core": rate("process_cpu_seconds_total") * 100,
        "etcd's resident MB": after["process_resident_memory_bytes"] / 1e6,
        "All nodes' CPU, % of a core": rate("nodes") * 100,
        "One node's CPU, % of a core": rate("nodes") * 100 / len(nodes),
    }


def cluster_map() -> None:
    """Many nodes on one etcd: how soon all have a change to the map, and what they cost at rest."""
    with (
        running_etcd() as etcd,
        running_cluster(CINNABAR, NODES, "--threads", 1, "--cluster-etcd", etcd.url) as nodes,
    ):
        time.sleep(1)  # The last node's arrival is still spreading.
        changes = [spread_ms(nodes, slot) for slot in range(ROUNDS)]
        table = Table(f"ms, with {NODES} nodes", ["Median", "Worst"])
        for name, median in medians(changes).items():
            table.add(name, [median, max(change[name] for change in changes)])
        Table("At rest", [f"{NODES} nodes"]).add_columns([at_rest(etcd, nodes)])
