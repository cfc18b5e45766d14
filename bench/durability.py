"""What snapshots and the append-only log cost."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import CPUS, Fill, Server, all_running, contestants, running, seconds_until
from .speed import NOTHING, Row, race
from .table import Comparison, Table

KEYS = 5_000_000

# What fills each value, and what is written to it during the save.
HUGE_VALUES = {
    "List of 5M": (Fill(5_000_000, "RPUSH big {v:32}"), "LPUSH big {v:32} ; RPOP big"),
    "Hash of 3M": (Fill(3_000_000, "HSET big {i:3000000} {v:32}"), "HSET big {r:3000000} {v:32}"),
    "Set of 3M": (
        Fill(3_000_000, "SADD big m{i:3000000}"),
        "SREM big m{r:3000000} ; SADD big m{r:3000000}",
    ),
    "Sorted set of 3M": (
        Fill(3_000_000, "ZADD big 1{r:1000000} m{i:3000000}"),
        "ZINCRBY big 1{r:1000} m{r:3000000}",
    ),
    "Stream of 2M": (
        Fill(2_000_000, "XADD big * f {v:32}"),
        "XADD big MAXLEN ~ 2000000 * f {v:32}",
    ),
    "Bitmap of 250 MB": (
        Fill(1_000_000, "SETBIT big 1{r:1000000000} 1"),
        "SETBIT big 1{r:1000000000} 1",
    ),
}


def save_under_writes(server: Server, pipeline: int, write: str) -> tuple[float, float]:
    """Returns the extra memory in MB, and the writers' worst reply in ms."""
    base = peak = server.resident_bytes()
    is_saving = True

    def overwrite() -> float:
        worst_us = 0
        while is_saving:
            run = server.load(8, pipeline, "1s", write)
            worst_us = max(worst_us, run.worst_us)
        return worst_us / 1e3

    with ThreadPoolExecutor() as pool:
        worst_ms = pool.submit(overwrite)
        try:
            time.sleep(0.3)
            if not server.ask("BGSAVE").startswith("+"):
                raise SystemExit("BGSAVE was refused")
            while server.is_saving():
                peak = max(peak, server.resident_bytes())
                time.sleep(0.1)
        finally:
            is_saving = False
    return max(1, (peak - base) / 1e6), worst_ms.result()


def snapshot_costs(program: Path) -> dict[str, float]:
    with running(program) as server:
        server.fill(Fill(KEYS, f"SET key:{{i:{KEYS}}} {{v:100}}"))
        extra_mb, worst_ms = save_under_writes(server, 16, f"SET key:{{r:{KEYS}}} {{v:100}}")
        costs = {
            "BGSAVE under writes: extra memory, MB": extra_mb,
            "BGSAVE under writes: worst reply, ms": worst_ms,
        }
        costs["SAVE, ms"] = seconds_until(lambda: server.ask("SAVE").startswith("+")) * 1e3
        server.kill()
        costs["Restart, ms"] = server.start() * 1e3
        if server.count() != KEYS:
            raise SystemExit("keys were lost across a restart")
        return costs


def durability() -> None:
    """Snapshots of 5M keys of 100 bytes, and SET with the log on."""
    table = Comparison("Cost")
    table.add_columns([snapshot_costs(program) for program in contestants()])
    for policy in ("everysec", "always"):
        row = Row(f"SET with `appendfsync {policy}`, ns", NOTHING, 16, "SET key:{r:1000000} {v:32}")
        flags = ["--appendonly", "yes", "--appendfsync", policy, "--auto-aof-rewrite-percentage", 0]
        with all_running(row.fill, *flags) as servers:
            table.add(row.name, race(servers, row))


def huge_value_costs(program: Path) -> dict[str, float]:
    costs: dict[str, float] = {}
    for name, (fill, write) in HUGE_VALUES.items():
        with running(program, cpus=CPUS[:2]) as server:
            server.fill(fill)
            time.sleep(1)
            extra_mb, worst_ms = save_under_writes(server, 1, write)
        costs |= {f"{name}: worst reply, ms": worst_ms, f"{name}: extra memory, MB": extra_mb}
    return costs


def huge() -> None:
    """BGSAVE of one huge value, as the clients that write to it see it, on both cores."""
    Table("Cost").add_columns([huge_value_costs(program) for program in contestants()])
