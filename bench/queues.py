"""What a job costs the server, when real BullMQ runs it."""

import contextlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .harness import (
    CINNABAR,
    CONTESTANTS,
    CPUS,
    PATIENCE_SECONDS,
    ROOT,
    Server,
    contestants,
    in_turns,
    running,
)
from .table import Table

QUEUES = [f"queue{i}" for i in range(8)]
JOBS_EACH = 1000
NPM_PACKAGES = ["bullmq@6.9.0", "ioredis@6.2.0", "luxon@3.7.2", "ms@2.1.3"]


def node_command() -> list[str]:
    fetch = [str(ROOT / "scripts/conda-program"), "node", "nodejs=22.22"]
    programs = subprocess.check_output(fetch, text=True).strip()
    with_npm = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    install = [str(ROOT / "scripts/npm-packages"), *NPM_PACKAGES]
    modules = subprocess.check_output(install, text=True, env=with_npm).strip()
    return ["env", f"NODE_PATH={modules}", f"{programs}/node"]


def us_a_job(node: list[str], server: Server) -> float:
    """The queues are dealt out to one Node process for each CPU."""
    command = [*node, str(Path(__file__).with_suffix(".js")), str(server.port), str(JOBS_EACH)]
    count = min(len(CPUS), len(QUEUES))
    run = partial(subprocess.check_call, timeout=PATIENCE_SECONDS)
    server.ask("FLUSHALL SYNC")
    before = server.cpu_seconds()
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(run, [command + QUEUES[i::count] for i in range(count)]))
    return (server.cpu_seconds() - before) * 1e6 / (len(QUEUES) * JOBS_EACH)


def share_of_scripts(server: Server, field: str) -> str:
    return f"{int(server.field('stats', field)) / int(server.field('stats', 'script_runs')):.1%}"


def queues() -> None:
    """BullMQ adds and completes jobs on eight queues, with default settings and nothing pinned."""
    node = node_command()
    with contextlib.ExitStack() as stack:
        ours, *peers = [stack.enter_context(running(path, cpus=CPUS)) for path in contestants()]
        even = stack.enter_context(running(CINNABAR, "--worker-placement", "even", cpus=CPUS))
        names = [CONTESTANTS[0], f"{CONTESTANTS[0]}, `worker-placement even`", *CONTESTANTS[1:]]
        servers = [ours, even, *peers]
        costs = in_turns([partial(us_a_job, node, server) for server in servers], rounds=3)

        table = Table("BullMQ", ["CPU µs a job", "Scripts with the token", "Scripts restarted"])
        for name, server, cost in zip(names, servers, costs, strict=True):
            shares = [
                "" if server in peers else share_of_scripts(server, field)
                for field in ("script_runs_with_token", "script_restarts")
            ]
            table.add(name, [cost], *shares)
