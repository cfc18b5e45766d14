"""The config files that Redis ships with start Cinnabar unchanged."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.resp import Connection
from support.server import ROOT, Server, peer_program, wait_until


def debian_config():
    folder = subprocess.check_output([ROOT / "scripts/debian-program", "redis-server"], text=True)
    return Path(folder.strip()) / "etc/redis/redis.conf"


def upstream_config():
    return peer_program("redis").parents[1] / "etc/redis.conf"


@pytest.mark.parametrize("find_config", [debian_config, upstream_config])
def test_stock_file_serves_saves_and_restarts(tmp_path, find_config):
    pid_file = tmp_path / "pid"
    paths = {"pidfile": pid_file, "logfile": tmp_path / "log"}
    server = Server(tmp_path, config=find_config(), bind=None, save=None, **paths)
    for count in (1, 2):
        with subprocess.Popen(server.command_line()) as launcher:  # Debian's file daemonizes.
            try:
                wait_until(lambda: pid_file.exists() or launcher.poll())
                assert not launcher.returncode
                with Connection(server.port) as client:
                    assert client("CONFIG", "GET", "bind") == [b"bind", b"127.0.0.1 -::1"]
                    assert client("INCR", "starts") == count
            finally:
                if pid_file.exists():
                    os.kill(int(wait_until(pid_file.read_text)), signal.SIGTERM)
                    wait_until(lambda: not pid_file.exists())
                launcher.kill()
