"""The time that a command takes, over real sockets."""

import subprocess
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from . import chart
from .harness import (
    CINNABAR,
    CPUS,
    LOAD_CPU,
    Fill,
    Server,
    all_running,
    in_turns,
    on_cpus,
    peer_program,
    running,
)
from .table import Comparison


class Row(NamedTuple):
    name: str
    fill: Fill
    pipeline: int
    template: str
    links: int = 50


GET, SET = "GET key:{r:2000000}", "SET key:{r:2000000} {v:32}"
HASH_FIELD = "user:00{r:200000} field{r:10}"
QUEUE = "list:00000{k:1000}"
TAGS = "tags:00000{r:1000}"
PAGE_VIEW = (
    "HSET login: t{k:100000} u{k:100000} ; ZADD recent: 1{i:1000000000} t{k:100000} ; "
    "ZADD viewed:t{k:100000} 1{i:1000000000} item{r:20000} ; "
    "ZREMRANGEBYRANK viewed:t{k:100000} 0 -26 ; ZINCRBY viewed: -1 item{r:20000}"
)
LOCK_AND_UNLOCK = (
    "SET lock:{k:100000} me NX PX 9000 ; EVAL if(redis.call('get',KEYS[1])==ARGV[1])then\t"
    "return(redis.call('del',KEYS[1]))end\treturn(0) 1 lock:{k:100000} me"
)
THINK = "local\tx=0\tfor\ti=1,3000\tdo\tx=x+i\tend\t"
COUNT_SCRIPT = "EVAL %sreturn(redis.call('incr',KEYS[1])) 1 n:{r:100000}"
JOB_SCRIPT = (  # As job queues do, it works out a job's key after its first write.
    "EVAL local\tid=redis.call('incr',KEYS[1]..':id')\t"
    "redis.call('hset',KEYS[1]..':'..id,'data',ARGV[1],'tries',0)\t"
    "redis.call('lpush',KEYS[1],id)\tredis.call('del',KEYS[1]..':'..redis.call('rpop',KEYS[1]))\t"
    "%sreturn(id) 1 queue:{r:1000} {v:64}"
)

NOTHING = Fill(1, "PING")
STRINGS = Fill(2_000_000, "SET key:{i:2000000} {v:32}")
HASHES = Fill(2_000_000, "HSET user:{q:10} field{i:10} {v:16}")
LISTS = Fill(1_000_000, "RPUSH list:{q:1000} {v:16}")
SETS = Fill(1_000_000, "SADD tags:{q:1000} m{r:3000}")
BOARD = Fill(1_000_000, "ZADD board 1{r:1000000} player:{i:1000000}")
BITMAPS = Fill(160_000, "SETBIT day:{i:8} 1{r:1000000} 1")
SKETCHES = Fill(1_000_000, "PFADD uv:{i:8} u{r:100000000}")
KILOBYTES = Fill(200_000, "SET key:{i:200000} {v:1000}")
PAGES = Fill(2_000, "SET key:{i:2000} {v:100000}")

COMMANDS = [
    Row("GET, unpipelined", STRINGS, 1, GET),
    Row("GET", STRINGS, 32, GET),
    Row("SET", STRINGS, 32, SET),
    Row("SET EX", STRINGS, 32, f"{SET} EX 3600"),
    Row("INCR", NOTHING, 32, "INCR count:{r:100000}"),
    Row("HGET and HSET", HASHES, 16, f"HGET {HASH_FIELD} ; HSET {HASH_FIELD} {{v:16}}"),
    Row("LPUSH and RPOP", LISTS, 16, f"LPUSH {QUEUE} {{v:16}} ; RPOP {QUEUE}"),
    Row("LRANGE of 100", LISTS, 4, f"LRANGE {QUEUE} 0 99"),
    Row("SISMEMBER", SETS, 32, f"SISMEMBER {TAGS} m{{r:3000}}"),
    Row("SINTERCARD", SETS, 4, f"SINTERCARD 2 {TAGS} {TAGS}"),
    Row("ZINCRBY", BOARD, 32, "ZINCRBY board {r:1000} player:{r:1000000}"),
    Row("ZREVRANK", BOARD, 32, "ZREVRANK board player:{r:1000000}"),
    Row("ZRANGEBYSCORE of 10", BOARD, 16, "ZRANGEBYSCORE board 1{r:1000000} +inf LIMIT 0 10"),
    Row("Page-view mix", Fill(1_000_000, PAGE_VIEW), 8, PAGE_VIEW),
    Row("BITCOUNT of 250 KB", BITMAPS, 4, "BITCOUNT day:{r:8}"),
    Row("BITOP of 250 KB", BITMAPS, 4, "BITOP AND both day:{r:8} day:{r:8}"),
    Row("PFCOUNT of 3", SKETCHES, 4, "PFCOUNT uv:{r:8} uv:{r:8} uv:{r:8}"),
    Row("Lock with Lua unlock", NOTHING, 16, LOCK_AND_UNLOCK),
]

SHAPES = [
    Row("GET, 1 connection", STRINGS, 1, GET, links=1),
    Row("SET, 1 connection", STRINGS, 1, SET, links=1),
    Row("GET, 1,000 connections", STRINGS, 1, GET, links=1000),
    Row("SET, 1,000 connections", STRINGS, 1, SET, links=1000),
    Row("GET of 1 KB, pipeline 16", KILOBYTES, 16, "GET key:{r:200000}"),
    Row("SET of 1 KB, pipeline 16", KILOBYTES, 16, "SET key:{r:200000} {v:1000}"),
    Row("GET of 100 KB", PAGES, 1, "GET key:{r:2000}"),
    Row("SET of 100 KB", PAGES, 1, "SET key:{r:2000} {v:100000}"),
]

HEAVY = [
    Row("SINTERCARD", SETS, 16, f"SINTERCARD 2 {TAGS} {TAGS}"),
    Row("SINTERSTORE", SETS, 16, f"SINTERSTORE both:{{r:1000}} {TAGS} {TAGS}"),
    Row("SINTERCARD of the same two keys", SETS, 16, "SINTERCARD 2 tags:00000001 tags:00000002"),
    Row("Counting script with a loop", SETS, 16, COUNT_SCRIPT % THINK),
    Row("Job script with a loop", SETS, 16, JOB_SCRIPT % THINK),
]


def race(servers: Sequence[Server], row: Row) -> list[float]:
    def ns_each(server: Server) -> float:
        return server.load(row.links, row.pipeline, "0.25s", row.template).ns

    return in_turns([partial(ns_each, server) for server in servers])


def compare(rows: Sequence[Row]) -> Comparison:
    table = Comparison("ns a command")
    for fill in dict.fromkeys(row.fill for row in rows):
        with all_running(fill) as servers:
            for row in rows:
                if row.fill == fill:
                    table.add(row.name, race(servers, row))
    return table


def commands() -> None:
    """Everyday commands on one core. It also draws the README's chart."""
    chart.draw(compare(COMMANDS).ratios)


def shapes() -> None:
    """Large values, and few or many connections."""
    compare(SHAPES)


def cores() -> None:
    """Two cores against one, on commands so heavy that the load leaves its core almost free."""
    table = Comparison("ns a command", ["Two cores", "One core"])
    with running(CINNABAR, cpus=CPUS[:2]) as two, running(CINNABAR) as one:
        two.fill(SETS)
        one.fill(SETS)
        for row in HEAVY:
            table.add(row.name, race([two, one], row))


def latency() -> None:
    """The 99.9th percentile at equal load: a third, then two thirds, of the slowest's capacity."""

    def p999_us(server: Server, rate: int) -> float:
        return server.load(50, 1, "1s", f"{GET} ; {SET}", rate).p999_us

    table = Comparison("p99.9 of a GET with a SET, µs")
    with all_running(STRINGS) as servers:
        capacity = 1e9 / 2 / max(race(servers, Row("", STRINGS, 1, f"{GET} ; {SET}")))
        for rate in (int(round(capacity * thirds / 3, -3)) for thirds in (1, 2)):
            trials = [partial(p999_us, server, rate) for server in servers]
            table.add(f"At {rate:,} a second", in_turns(trials, rounds=6))


def stock_benchmark_ns(server: Server, test: str, pipeline: int, count: int, keys: int) -> float:
    flags = ["-p", server.port, "-t", test, "-P", pipeline, "-n", count, "-r", keys, "-d", 32]
    command = on_cpus(LOAD_CPU, peer_program("redis", "benchmark"), *flags, "--csv")
    last_line = subprocess.check_output(command, text=True).splitlines()[-1]
    return 1e9 / float(last_line.split(",")[1].strip('"'))


def stock() -> None:
    """GET and SET as redis-benchmark sees them."""
    table, keys = Comparison("ns a command"), 2_000_000
    with all_running(Fill(keys, "SET key:00000{i:2000000} {v:32}")) as servers:
        for pipeline, count in ((1, 30_000), (32, 600_000)):
            for test in ("GET", "SET"):
                trials = [
                    partial(stock_benchmark_ns, server, test, pipeline, count, keys)
                    for server in servers
                ]
                table.add(f"{test}, pipeline {pipeline}", in_turns(trials))
