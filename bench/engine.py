"""The engine in process, by engine.c."""

import subprocess
import tempfile
from functools import partial

from .harness import BUILD, CPUS, in_turns, on_cpus
from .speed import GET, SET, STRINGS
from .table import Comparison

ROWS = [
    ("GET, uniform keys", GET, False),
    ("SET, uniform keys", SET, False),
    ("GET, one hot key", "GET key:0000000", False),
    ("INCR, one hot key", "INCR hot", False),
    ("SET, uniform keys, log on", SET, True),
]


def ns_each(threads: int, template: str, is_logged: bool) -> float:
    with tempfile.NamedTemporaryFile() as log:
        command = on_cpus(CPUS[:threads], BUILD / "bench/engine", threads, *STRINGS, template)
        return float(subprocess.check_output(command + [log.name] * is_logged))


def engine() -> None:
    """The engine without sockets, on two threads and on one."""
    table = Comparison("ns a command", ["Two threads", "One thread"])
    for name, template, is_logged in ROWS:
        trials = [partial(ns_each, threads, template, is_logged) for threads in (2, 1)]
        table.add(name, in_turns(trials, rounds=6))
