"""What snapshots and the append-only log cost."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import Fill, Server, all_running, contestants, running, seconds_until
from .speed import NOTHING, Row, race
from .table import Comparison

KEYS = 5_000_000


def save_under_writes(server: Server) -> dict[str, float]:
    base = peak = server.resident_bytes()
    is_saving = True

    def overwrite() -> float:
        worst_us = 0
        while is_saving:
            run = server.load(8, 16, "1s", f"SET key:{{r:{KEYS}}} {{v:100}}")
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
                time.sleep(0.3)
        finally:
            is_saving = False
    return {
        "BGSAVE under writes: extra memory, MB": max(1, (peak - base) / 1e6),
        "BGSAVE under writes: worst reply, ms": worst_ms.result(),
    }


def snapshot_costs(program: Path) -> dict[str, float]:
    with running(program) as server:
        server.fill(Fill(KEYS, f"SET key:{{i:{KEYS}}} {{v:100}}"))
        costs = save_under_writes(server)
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
