"""Runs a master, two replicas and three Sentinels on loopback, until Ctrl-C.

Usage: try_replication.py SERVER_PROGRAM [FIRST_PORT]
"""

import sys
from pathlib import Path

from playground import DEFAULT_PORT, HOST, Playground, fetched, require_free, until_interrupted

SERVICE = "cinnabar"


def set_up(playground: Playground, server: Path, first: int) -> None:
    require_free(range(first, first + 6), "try-replication")
    sentinel = fetched("conda-program", "redis", "redis-server=8.8.0") / "redis-sentinel"
    watching = [
        f"sentinel monitor {SERVICE} {HOST} {first} 2",
        f"sentinel down-after-milliseconds {SERVICE} 2000",
        f"sentinel failover-timeout {SERVICE} 10000",
    ]
    master = playground.start_server(server, first)
    for port in (first + 1, first + 2):
        playground.start_server(server, port, f"replicaof {HOST} {first}")
    for port in range(first + 3, first + 6):
        playground.start_server(sentinel, port, *watching)
    print(
        f"Master on {first}, replicas on {first + 1} and {first + 2}, "
        f"Sentinels on {first + 3} to {first + 5}. Logs are in {playground.root}. Try:\n\n"
        f"  redis-cli -p {first} set greeting hello\n"
        f"  redis-cli -p {first + 1} get greeting\n"
        f"  kill -9 {master}\n"
        f"  redis-cli -p {first + 3} sentinel get-master-addr-by-name {SERVICE}\n\n"
        "The Sentinels need a few seconds to find each other, and a few to fail over."
    )


if __name__ == "__main__":
    first_port = int(sys.argv[2]) if len(sys.argv) > 2 else DEFAULT_PORT
    with until_interrupted() as playground:
        set_up(playground, Path(sys.argv[1]).resolve(), first_port)
