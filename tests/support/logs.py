"""Looks at, and waits for, a server's append-only log."""

import subprocess

from support.server import BUILD, wait_until


def folder_of(server):
    return server.folder / "appendonlydir"


def manifest_of(server):
    return folder_of(server) / "appendonly.aof.manifest"


def listed_files(server):
    lines = manifest_of(server).read_text().splitlines()
    return [folder_of(server) / line.split()[1] for line in lines if line.startswith("file")]


def has_strays(server):
    return set(folder_of(server).iterdir()) != {manifest_of(server), *listed_files(server)}


def await_rewrite(client):
    """Returns how it went: "ok" or "err"."""
    wait_until(lambda: not client.info("persistence")["aof_rewrite_in_progress"])
    return client.info("persistence")["aof_last_bgrewrite_status"]


def rewrite(client):
    assert client("BGREWRITEAOF").startswith("Background append only file rewriting")
    return await_rewrite(client)


def crash_and_restart(server):
    server.kill()
    server.disconnect_all()
    return server.start().connect()


def refusal_of(server):
    """Starts a server that must not start, and returns what it says."""
    result = subprocess.run(server.command_line(), capture_output=True, text=True, timeout=30)
    assert result.returncode == 1 and "Ready to accept" not in result.stdout, result
    return result.stderr


def check(*arguments):
    command = [BUILD / "cinnabar-check", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert result.returncode == 2 or not result.stderr, result
    return result.returncode, result.stdout
