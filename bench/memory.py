"""Resident memory for each item."""

import time
from pathlib import Path

from .harness import Fill, Server, contestants, running
from .table import Comparison

FILLS = {
    "Strings of 32 bytes": Fill(3_000_000, "SET key:{i:3000000} {v:32}"),
    "The same with a TTL": Fill(3_000_000, "SET key:{i:3000000} {v:32} EX 3600"),
    "Counters": Fill(3_000_000, "INCRBY count:{i:3000000} 1{r:100000}"),
    "Fields of small hashes": Fill(3_000_000, "HSET user:{q:10} field{i:10} {v:16}"),
    "Fields of one hash": Fill(3_000_000, "HSET login: token:{i:3000000} {v:16}"),
    "Members of one set": Fill(3_000_000, "SADD seen member:{i:3000000}"),
    "Members of one sorted set": Fill(3_000_000, "ZADD board 1{r:1000000} player:{i:3000000}"),
    "Elements of one list": Fill(5_000_000, "RPUSH queue {v:16}"),
    "Entries of one stream": Fill(3_000_000, "XADD events * kind click user 1{r:1000000}"),
    "Integers in small hashes": Fill(3_000_000, "HSET ids:{q:100} 1{i:100} 1{r:1000000}"),
    "Integers in small sorted sets": Fill(3_000_000, "ZADD seen:{q:50} 1{i:1000000} 1{r:3000000}"),
    "Integers in one list": Fill(5_000_000, "RPUSH ids 1{r:1000000}"),
    "Strings of 20 KB": Fill(15_000, "SET page:{i:15000} {v:20000}"),
}


def growth_each(server: Server, fill: Fill) -> float:
    empty = server.resident_bytes()
    server.fill(fill)
    time.sleep(1)
    return (server.resident_bytes() - empty) / fill.rounds


def bytes_each(program: Path, fill: Fill) -> float:
    with running(program) as server:
        return growth_each(server, fill)


def memory() -> None:
    """Resident bytes for each item."""
    table = Comparison("Resident bytes an item")
    for name, fill in FILLS.items():
        table.add(name, [bytes_each(program, fill) for program in contestants()])
