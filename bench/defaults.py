"""What a user gets: default settings, and nothing pinned."""

import contextlib
import socket
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from .harness import CPUS, Server, contestants, running
from .speed import COUNT_SCRIPT, GET, JOB_SCRIPT, NOTHING, STRINGS, Row
from .table import Comparison

LOGGED = ["--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"]
ROWS: list[tuple[Row, list[str]]] = [
    (Row("GET", STRINGS, 32, GET), []),
    (Row("GET, unpipelined", STRINGS, 1, GET), []),
    (Row("INCR of one key", NOTHING, 32, "INCR hits"), []),
    (Row("LPUSH and RPOP of one key", NOTHING, 16, "LPUSH jobs {v:16} ; RPOP jobs"), []),
    (Row("SET with the log on", NOTHING, 16, "SET key:{r:1000000} {v:32}"), LOGGED),
    (Row("Counting script", NOTHING, 16, COUNT_SCRIPT % ""), []),
    (Row("Counting script, unpipelined", NOTHING, 1, COUNT_SCRIPT % ""), []),
    (Row("Job script, with undeclared keys", NOTHING, 8, JOB_SCRIPT % ""), []),
]
TURNS, SUBSCRIBERS, BURST = 7, 10_000, 100


@contextlib.contextmanager
def unpinned(*flags: object) -> Iterator[list[Server]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(running(path, *flags, cpus=CPUS)) for path in contestants()]


def cpu_ns(server: Server, work: Callable[[], int]) -> float:
    """`work` returns how many things it has had the server do."""
    before = server.cpu_seconds()
    count = work()
    return (server.cpu_seconds() - before) / count * 1e9


def medians(trials: Sequence[Callable[[], float]]) -> list[float]:
    turns = [[trial() for trial in trials] for _ in range(TURNS)]
    return [statistics.median(costs) for costs in zip(*turns, strict=True)]


def commands_of(server: Server, row: Row) -> int:
    return server.load(row.links, row.pipeline, "0.5s", row.template).commands


def receive(link: socket.socket, lines: int) -> None:
    while lines > 0:
        lines -= link.recv(1 << 16).count(b"\n")


def delivery_ns(server: Server) -> float:
    with contextlib.ExitStack() as stack:
        publisher, *links = [stack.enter_context(server.connect()) for _ in range(SUBSCRIBERS)]
        for link in links:
            link.sendall(b"SUBSCRIBE news\r\n")
            receive(link, 6)

        def deliver() -> int:
            publisher.sendall(b"*3\r\n$7\r\nPUBLISH\r\n$4\r\nnews\r\n$5\r\nhello\r\n" * BURST)
            receive(publisher, BURST)
            for link in links:
                receive(link, 7 * BURST)
            return len(links) * BURST

        (cost,) = medians([partial(cpu_ns, server, deliver)])
    return cost


def defaults() -> None:
    """CPU time a command, with default settings and nothing pinned."""
    table = Comparison("CPU ns a command")
    for row, flags in ROWS:
        with unpinned(*flags) as servers:
            for server in servers:
                server.fill(row.fill)
            trials = [partial(cpu_ns, each, partial(commands_of, each, row)) for each in servers]
            table.add(row.name, medians(trials))
    with unpinned("--maxclients", 2 * SUBSCRIBERS) as servers:
        table.add("A burst's delivery, to one of 10,000 subscribers", [*map(delivery_ns, servers)])
