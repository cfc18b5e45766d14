"""Vector sets beside Redis's. VECTORS in the environment sets how many clustered ones there are."""

import gzip
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .harness import (
    CINNABAR,
    CONTESTANTS,
    CPUS,
    SERVER_CPU,
    Server,
    in_turns,
    peer_program,
    running,
)
from .pipelines import PIPELINE, exchange, pipelines
from .table import Comparison, Table

Matrix = NDArray[np.float32]

FASHION = Path("/usr/share/datasets/fashion-mnist")
QUERIES, NEAREST, LINKS = 1000, 10, 8


class Cost(NamedTuple):
    wall_us: float
    cpu_us: float


def clustered() -> tuple[Matrix, Matrix]:
    """100 Gaussian clusters in 128 dimensions, with noise equal to the centres' spread."""
    rng, count = np.random.default_rng(1), int(os.environ.get("VECTORS", "100000")) + QUERIES
    centres = rng.standard_normal((100, 128), np.float32)
    points = centres[rng.integers(100, size=count)] + rng.standard_normal((count, 128), np.float32)
    return points[QUERIES:], points[:QUERIES]


def fashion_mnist() -> tuple[Matrix, Matrix]:
    def images(name: str) -> Matrix:
        pixels = gzip.decompress((FASHION / f"{name}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(np.float32)

    return images("train"), images("t10k")[:QUERIES]


def cost(server: Server, requests: Sequence[bytes]) -> Cost:
    """Of each command, when several connections share the pipelines."""
    with ThreadPoolExecutor(LINKS) as pool:
        before = Cost(time.monotonic(), server.cpu_seconds())
        list(pool.map(partial(exchange, server), [requests[i::LINKS] for i in range(LINKS)]))
        after = Cost(time.monotonic(), server.cpu_seconds())
    return Cost(
        *(1e6 * (b - a) / len(requests) / PIPELINE for a, b in zip(before, after, strict=True))
    )


def true_neighbours(points: Matrix, queries: Matrix, step: int) -> list[set[int]]:
    """Among every `step`th point, by the cosine of the vectors as they were sent."""
    units = points[::step] / np.linalg.norm(points[::step], axis=1, keepdims=True)
    return [set(np.argpartition(units @ -query, NEAREST)[:NEAREST] * step) for query in queries]


def recall(server: Server, requests: Sequence[bytes], truth: Sequence[set[int]]) -> float:
    answers = b"".join(exchange(server, requests)).split(b"*")[1:]
    found = [{int(word[2:]) for word in answer.split() if word[:2] == b"e:"} for answer in answers]
    return sum(len(a & b) for a, b in zip(found, truth, strict=True)) / NEAREST / len(truth)


def build(servers: Sequence[Server], points: Matrix, *options: str) -> list[list[float]]:
    """The servers take turns. For each: wall time, CPU time and resident bytes, for one vector."""
    turn, totals = 5000, np.zeros((len(servers), 3))
    totals[:, 2] -= [server.resident_bytes() for server in servers]
    for first in range(0, len(points), turn):
        numbered = enumerate(points[first : first + turn], first)
        requests = pipelines(
            [("VADD", "v", "FP32", p.tobytes(), f"e:{i}", *options) for i, p in numbered]
        )
        totals[:, :2] += [np.array(cost(server, requests)) * turn for server in servers]
    time.sleep(1)
    totals[:, 2] += [server.resident_bytes() for server in servers]
    return [list(row) for row in totals.T / len(points)]


def search_cost(server: Server, requests: Sequence[bytes], part: int) -> float:
    return cost(server, requests)[part]


def compare(load: Callable[[], tuple[Matrix, Matrix]], cpus: Sequence[int], *options: str) -> None:
    """On one core Redis is also spared its threads, which only cost it time there."""
    points, queries = load()
    title = f"{load.__name__}, {len(points):,} vectors, {len(cpus)} CPU"
    table, recalls = Comparison(title, CONTESTANTS[:2]), {}
    with running(CINNABAR, cpus=cpus) as ours, running(peer_program("redis"), cpus=cpus) as theirs:
        servers = ours, theirs
        names = "VADD, µs", "VADD, CPU µs", "Resident bytes a vector"
        for name, figures in zip(names, build(servers, points, *options), strict=True):
            table.add(name, figures)
        tags = [("VSETATTR", "v", f"e:{i}", f'{{"n": {i % 100}}}') for i in range(len(points))]
        for server in servers:
            exchange(server, pipelines(tags))
        for name, step in ("VSIM", 1), ("VSIM, 1% pass", 100):
            more = ["FILTER", ".n == 0"] * (step > 1) + ["NOTHREAD"] * (len(cpus) == 1)
            requests = pipelines([("VSIM", "v", "FP32", q.tobytes(), *more) for q in queries])
            for part, unit in enumerate(["µs", "CPU µs"]):
                trials = [partial(search_cost, server, requests, part) for server in servers]
                table.add(f"{name}, {unit}", in_turns(trials, 3))
            truth = true_neighbours(points, queries, step)
            recalls[name] = [100 * recall(server, requests, truth) for server in servers]
    shares = Table("Recall of ten, %", CONTESTANTS[:2])
    for name, figures in recalls.items():
        shares.add(name, [], *(f"{figure:.2f}" for figure in figures))


def vectors() -> None:
    """Vector sets at their default settings: on all cores, adding with CAS, and then on one."""
    for load in clustered, fashion_mnist:
        compare(load, CPUS, "CAS")
        compare(load, SERVER_CPU)
