"""How costs grow with ten times the data."""

from typing import NamedTuple

from .harness import CINNABAR, Fill, running
from .speed import Row, race
from .table import Table


class Shape(NamedTuple):
    name: str
    items: int  # At the smaller size.
    fill: str  # In these templates N is the number of items.
    commands: list[str]


SHAPES = [
    Shape("Keys", 2_000_000, "SET key:{i:N} {v:32}", ["GET key:{r:N}", "SET key:{r:N} {v:32}"]),
    Shape("Hash", 1_000_000, "HSET h f{i:N} {v:16}", ["HGET h f{r:N}", "HSET h f{r:N} {v:16}"]),
    Shape("Set", 1_000_000, "SADD s m{i:N}", ["SISMEMBER s m{r:N}", "SRANDMEMBER s"]),
    Shape(
        "Sorted set",
        1_000_000,
        "ZADD z 1{r:N} m{i:N}",
        ["ZINCRBY z {r:1000} m{r:N}", "ZRANK z m{r:N}", "ZRANGEBYSCORE z 1{r:N} +inf LIMIT 0 10"],
    ),
    Shape("Stream", 1_000_000, "XADD x 1-* f {v:16}", ["XRANGE x 1-{r:N} + COUNT 10"]),
]


def costs(shape: Shape, items: int) -> dict[str, float]:
    def sized(template: str) -> str:
        return template.replace(":N}", f":{items}}}")

    with running(CINNABAR) as server:
        empty, fill = server.resident_bytes(), Fill(items, sized(shape.fill))
        figures = {"adding, ns": server.fill(fill).ns}
        figures["bytes an item"] = (server.resident_bytes() - empty) / items
        for template in shape.commands:
            name = f"{template.split()[0]}, ns"
            [figures[name]] = race([server], Row(name, fill, 32, sized(template)))
    return {f"{shape.name}: {name}": figure for name, figure in figures.items()}


def scale() -> None:
    """2M and 20M keys, and collections of 1M and 10M items."""
    table = Table("Cost", ["Usual size", "Ten times"])
    for shape in SHAPES:
        table.add_columns([costs(shape, shape.items * times) for times in (1, 10)])
