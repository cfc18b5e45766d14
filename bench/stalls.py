"""The worst reply that a bystander sees while a server does something large."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .harness import Fill, Server, contestants, running, seconds_until
from .table import Table

KEYS, ITEMS = 20_000_000, 5_000_000


def worst_reply_ms(server: Server, during: Callable[[], object]) -> float:
    """The bystander sends one SET at a time, to keys of its own."""
    is_done = False

    def stand_by() -> float:
        worst_us = 0
        while not is_done:
            worst_us = max(worst_us, server.load(1, 1, "2s", "SET bystander:{r:1000} x").worst_us)
        return worst_us / 1e3

    with ThreadPoolExecutor() as pool:
        worst = pool.submit(stand_by)
        try:
            time.sleep(0.2)
            during()
            time.sleep(0.5)  # For work that goes on after the reply.
        finally:
            is_done = True
    return worst.result()


def save_and_write(server: Server) -> None:
    server.ask("BGSAVE")
    server.ask("ZADD board 0 late")
    seconds_until(lambda: not server.is_saving())


def measure(program: Path) -> dict[str, float]:
    worst = {}
    with running(program) as server:
        worst["Nothing else happening"] = worst_reply_ms(server, lambda: time.sleep(5))
        growth = server.load(8, 16, KEYS, f"SET key:{{i:{KEYS}}} {{v:32}}")
        worst["Growing from 0 to 20M keys"] = growth.worst_us / 1e3
    with running(program) as server:
        server.fill(Fill(ITEMS, f"SET key:{{i:{ITEMS}}} v EXAT {int(time.time()) + 15}"))
        worst["5M keys expiring at once"] = worst_reply_ms(
            server, lambda: seconds_until(lambda: server.count() <= 1000)
        )
        server.fill(Fill(ITEMS, f"ZADD board 1{{i:{ITEMS}}} member:{{i:{ITEMS}}}"))
        worst["Saving a 5M-member sorted set"] = worst_reply_ms(
            server, lambda: save_and_write(server)
        )
        worst["DEL of that set"] = worst_reply_ms(server, lambda: server.ask("DEL board"))
    return worst


def stalls() -> None:
    """The worst reply during growth, mass expiry, a save and a huge deletion."""
    Table("Worst reply, ms").add_columns([measure(program) for program in contestants()])
