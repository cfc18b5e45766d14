"""The worst reply that a bystander sees while a server does something large, in milliseconds.

Usage: stalls.py SERVER_BINARY [OTHER_BINARY ...]

The server has one CPU. The bystander sends one SET at a time, to keys of its own.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Server, running, seconds_until

ITEMS, BATCH = 5_000_000, 200
CPUS = sorted(os.sched_getaffinity(0))


def fill(server: Server, command: str, count: int = ITEMS) -> None:
    """Sends the command with {} numbered. Its reply must be one line."""
    with server.connect() as link, link.makefile("rb") as replies:
        for first in range(0, count, BATCH):
            batch = "".join(command.format(i) + "\r\n" for i in range(first, first + BATCH))
            link.sendall(batch.encode())
            for _ in range(BATCH):
                replies.readline()


def worst_reply_ms(server: Server, during: Callable[[], object]) -> float:
    done = threading.Event()

    def stand_by() -> float:
        worst, count = 0.0, 0
        with server.connect() as link:
            while not done.is_set():
                start, count = time.perf_counter(), count + 1
                link.sendall(b"SET bystander:%d x\r\n" % (count % 1000))
                link.recv(64)
                worst = max(worst, time.perf_counter() - start)
        return worst * 1000

    with ThreadPoolExecutor() as pool:
        worst = pool.submit(stand_by)
        during()
        time.sleep(0.5)  # For work that goes on after the reply.
        done.set()
        return worst.result()


def save_and_write(server: Server) -> None:
    server.ask("BGSAVE")
    server.ask("ZADD board 0 late")
    seconds_until(lambda: server.field("rdb_bgsave_in_progress") == "0")


def measure(binary: Path) -> dict[str, float]:
    worst = {}
    with running(binary, cpu=CPUS[0]) as server:
        worst["nothing"] = worst_reply_ms(server, lambda: time.sleep(2))
        worst["growing to 5M keys"] = worst_reply_ms(server, lambda: fill(server, "SET key:{} v"))
        fill(server, f"EXPIREAT key:{{}} {int(time.time()) + 20}")
        worst["5M keys expiring at once"] = worst_reply_ms(
            server, lambda: seconds_until(lambda: int(server.ask("DBSIZE")[1:]) <= 1000)
        )
        fill(server, "ZADD board {0} member:{0}")
        worst["saving a 5M-member sorted set"] = worst_reply_ms(
            server, lambda: save_and_write(server)
        )
        worst["deleting it"] = worst_reply_ms(server, lambda: server.ask("DEL board"))
    return worst


if __name__ == "__main__":
    os.sched_setaffinity(0, CPUS[-1:])
    sys.setswitchinterval(0.0002)  # Or the bystander would mostly time this script's other thread.
    columns = [measure(Path(binary)) for binary in sys.argv[1:]]
    for name in columns[0]:
        print(f"{name:32}" + "".join(f"{column[name]:10.1f}" for column in columns))
