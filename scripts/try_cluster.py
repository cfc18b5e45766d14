"""Runs an etcd and a cluster of three masters and their replicas on loopback, until Ctrl-C.

Usage: try_cluster.py SERVER_PROGRAM CLI_PROGRAM [FIRST_PORT]
"""

import binascii
import contextlib
import http.client
import shutil
import subprocess
import sys
import time
from pathlib import Path

from playground import DEFAULT_PORT, HOST, Playground, fetched, require_free, until_interrupted

NODES = 6
GREETING_SLOT = binascii.crc_hqx(b"greeting", 0) % 16384  # The third master has it.


def etcd_program() -> Path:
    installed = shutil.which("etcd") or fetched("debian-program", "etcd-server") / "usr/bin/etcd"
    return Path(installed).absolute()


def is_healthy(etcd_port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection(HOST, etcd_port)) as link:
        link.request("GET", "/health")
        return link.getresponse().status == http.client.OK


def start_etcd(playground: Playground, port: int) -> str:
    """Returns its URL. It takes the next port too."""
    url, peer = f"http://{HOST}:{port}", f"http://{HOST}:{port + 1}"
    flags = [
        *("--listen-client-urls", url, "--advertise-client-urls", url),
        *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer),
        *("--initial-cluster", f"default={peer}"),
    ]
    playground.start(etcd_program(), port, *flags)
    while not is_healthy(port):
        time.sleep(0.05)
    return url


def form(cli: str, ports: range) -> None:
    addresses = [f"{HOST}:{port}" for port in ports]
    command = [cli, "--cluster", "create", *addresses, "--cluster-replicas", "1", "--cluster-yes"]
    created = subprocess.run(command, capture_output=True, text=True)
    if created.returncode != 0:
        sys.exit(f"The cluster did not form:\n{created.stdout}{created.stderr}")


def set_up(playground: Playground, server: Path, cli: str, first: int) -> None:
    ports = range(first, first + NODES)
    require_free(range(first, ports.stop + 2), "try-cluster")
    etcd = start_etcd(playground, ports.stop)
    for port in ports:
        playground.start_server(server, port, "cluster-enabled yes", f"cluster-etcd {etcd}")
    form(cli, ports)
    print(
        f"Masters on {first} to {first + 2}, replicas on {first + 3} to {first + 5}, "
        f"etcd at {etcd}. Logs are in {playground.root}. Try:\n\n"
        f"  {cli} -c -p {first} set greeting hello\n"
        f"  {cli} -p {first} get greeting\n"
        f"  {cli} -p {first} cluster migration import {GREETING_SLOT} {GREETING_SLOT}\n"
        f"  {cli} -p {first} get greeting\n"
        f"  {cli} --cluster check {HOST}:{first}\n\n"
        f"Without -c, {first} answers MOVED until it has imported the greeting's slot."
    )


if __name__ == "__main__":
    first_port = int(sys.argv[3]) if len(sys.argv) > 3 else DEFAULT_PORT
    with until_interrupted() as playground:
        set_up(playground, Path(sys.argv[1]).resolve(), sys.argv[2], first_port)
