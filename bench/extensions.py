"""JSON and time series, which no packaged peer has, beside Cinnabar's own core commands."""

import itertools
import json
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from .harness import CINNABAR, CPUS, SERVER_CPU, Fill, Server, in_turns, running
from .pipelines import Command, exchange, pipelines
from .table import Table

WORDS = "amber brook cedar delta ember fjord grove heath islet juniper knoll larch".split()  # noqa: SIM905
PLACES = {"One core": SERVER_CPU, "Default threads": CPUS}


def send(server: Server, commands: Iterable[Command]) -> None:
    remaining = iter(commands)
    while batch := list(itertools.islice(remaining, 100)):
        exchange(server, pipelines(batch))


def growth(commands: Iterable[Command]) -> int:
    with running(CINNABAR) as server:
        empty = server.resident_bytes()
        send(server, commands)
        time.sleep(2)
        return server.resident_bytes() - empty


def cpu_ns(server: Server, template: Callable[[], str]) -> float:
    before = server.cpu_seconds()
    commands = server.load(50, 32, "0.25s", template()).commands
    return 1e9 * (server.cpu_seconds() - before) / commands


def race(server: Server, templates: Sequence[str]) -> list[float]:
    return in_turns([partial(cpu_ns, server, partial(str, template)) for template in templates])


# JSON


def order(rng: random.Random) -> dict[str, object]:
    return {
        "id": rng.randrange(10**9),
        "sku": f"{rng.choice(WORDS).upper()}-{rng.randrange(9999)}",
        "title": " ".join(rng.choices(WORDS, k=3)),
        "quantity": rng.randrange(1, 9),
        "price": rng.randrange(20000) / 100,
        "gift": rng.random() < 0.1,
    }


def customer(rng: random.Random, orders: int) -> dict[str, object]:
    """About 360 bytes, and 107 for each order."""
    name = " ".join(rng.choices(WORDS, k=2))
    return {
        "id": rng.randrange(10**9),
        "name": name,
        "email": name.replace(" ", ".") + "@example.com",
        "created": f"2026-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}T09:30:00Z",
        "address": {"street": f"{rng.randrange(999)} {name}", "city": rng.choice(WORDS)},
        "tags": rng.sample(WORDS, 4),
        "note": " ".join(rng.choices(WORDS, k=12)),
        "orders": [order(rng) for _ in range(orders)],
        "stats": {"visits": rng.randrange(100, 999), "score": rng.random(), "referrer": None},
    }


def text_of(document: object) -> str:
    return json.dumps(document, separators=(",", ":"))


def customers(orders: int, count: int) -> list[Command]:
    rng = random.Random(1)
    texts = [text_of(customer(rng, orders)) for _ in range(1000)]
    return [("JSON.SET", f"doc:1{i:05}", "$", texts[i % len(texts)]) for i in range(count)]


def directory(count: int) -> list[Command]:
    rng = random.Random(1)
    width = len(str(count - 1))
    people = {f"c{i:0{width}}": customer(rng, 6) for i in range(count)}
    return [("JSON.SET", "all", "$", text_of({"customers": people}))]


def documents() -> None:
    """JSON documents' memory, and one field of them beside HSET among 100,000 hashes."""
    table = Table("Bytes a document", ["Text", "Resident", "Ratio"])
    for name, commands in ("1 KB", customers(6, 100_000)), ("10 KB", customers(90, 10_000)):
        text = sum(len(str(command[-1])) for command in commands) / len(commands)
        resident = growth(commands) / len(commands)
        table.add(name, [text, resident], f"{resident / text:.2f}")

    cases = [
        ("100,000 of 1 KB", customers(6, 100_000), "doc:1{r:100000} $.stats.visits"),
        ("10,000 of 10 KB", customers(90, 10_000), "doc:10{r:10000} $.stats.visits"),
        ("One of 1 MB", directory(1000), "all $.customers.c{r:1000}.stats.visits"),
        ("One of 10 MB", directory(10_000), "all $.customers.c{r:10000}.stats.visits"),
    ]
    for place, cpus in PLACES.items():
        table = Table(f"{place}, CPU ns", ["HSET", "JSON.SET", "JSON.GET", "Worse ratio"])
        for name, commands, field in cases:
            with running(CINNABAR, cpus=cpus) as server:
                send(server, commands)
                server.fill(Fill(1_000_000, "HSET user:{q:10} field{i:10} {v:16}"))
                hset = "HSET user:000{r:100000} field{r:10} 1{r:100}"
                costs = race(server, [hset, f"JSON.SET {field} 1{{r:100}}", f"JSON.GET {field}"])
                table.add(name, costs, f"{max(costs[1:]) / costs[0]:.2f}")


# Time series


def gauges(count: int, length: int) -> Iterator[Command]:
    """Each has two decimals, is read every ten seconds, and drifts by up to 0.05 a step."""
    rng = random.Random(1)
    for number in range(count):
        key, hundredths = f"gauge:{number}", rng.randrange(1000, 3000)
        yield "TS.CREATE", key, "LABELS", "metric", "heat", "room", number
        for first in range(0, length, 50):
            words: list[object] = ["TS.MADD"]
            for step, drift in enumerate(rng.choices(range(-5, 6), k=50), first):
                hundredths += drift
                words += key, 1_800_000_000_000 + 10_000 * step, hundredths / 100
            yield words


def additions(count: int) -> Callable[[], str]:
    """Each turn's times come after those of the last."""
    turns = itertools.count(100)
    return lambda: f"TS.ADD s:{{i:{count}}} {next(turns)}{{q:{count}}}000 21.{{r:100}}"


def series() -> None:
    """A time series' memory, and TS.ADD after 520 samples each, beside SET among as many keys."""
    table = Table("Resident bytes a sample", ["Cinnabar"])
    for count, length in (1000, 10_000), (100, 100_000):
        figure = growth(gauges(count, length)) / count / length
        table.add(f"{count:,} gauges of {length:,} samples", [figure])

    for place, cpus in PLACES.items():
        table = Table(f"{place}, CPU ns", ["SET", "TS.ADD", "Ratio"])
        for count in 10_000, 100_000:
            with running(CINNABAR, cpus=cpus) as server:
                server.fill(
                    Fill(520 * count, f"TS.ADD s:{{i:{count}}} 1{{q:{count}}}000 21.{{r:100}}")
                )
                templates = [partial(str, f"SET k:{{i:{count}}} 21.{{r:100}}"), additions(count)]
                costs = in_turns([partial(cpu_ns, server, template) for template in templates])
                table.add(f"{count:,} series", costs, f"{costs[1] / costs[0]:.2f}")
