"""Replies, and snapshots, recorded from Redis 8.8 with its JSON, Bloom and time series modules.

A case has steps of a request, a reply and words that loosen the match. A character is a byte.
"""

import gzip
import io
import json
import math
import re
import shutil
from types import SimpleNamespace

import pytest

from support.resp import Connection
from support.server import ROOT, wait_until

RECORDINGS = ROOT / "tests/recordings"
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")

# There Redis finds a series by the labels of the one that RENAME overwrote.
MODULE_BUGS = {
    ("timeseries/rename-moves-labels", "TS.QUERYINDEX t=2"): "*0\r\n",
    ("timeseries/rename-moves-labels-resp3", "TS.QUERYINDEX t=2"): "~0\r\n",
}


def parsed(text):
    reader = SimpleNamespace(replies=io.BytesIO(text.encode("latin-1")))
    reader.read_typed = lambda: Connection.read_typed(reader)
    return reader.read_typed()


def outline(reply, is_unordered):
    if not isinstance(reply.value, tuple):
        value = reply.value
        return reply.kind + (value.decode("latin-1") if isinstance(value, bytes) else str(value))
    parts, size = [outline(item, is_unordered) for item in reply.value], 1 + (reply.kind == "%")
    items = ["\0".join(parts[at : at + size]) for at in range(0, len(parts), size)]
    return f"{reply.kind}({chr(0).join(sorted(items) if is_unordered else items)})"


def is_near(a, b):
    if a.lstrip("-").isdigit() and b.lstrip("-").isdigit():
        return a == b
    return math.isclose(float(a), float(b), rel_tol=1e-4, abs_tol=1e-5)


def matches(answer, right, how):
    if "error" in how:
        return answer.kind == "-" and not answer.value.startswith("ERR unknown command")
    ours, theirs = (outline(reply, "unordered" in how) for reply in (answer, parsed(right)))
    if "near" not in how:
        return ours == theirs
    a, b = NUMBER.split(ours), NUMBER.split(theirs)
    return a[::2] == b[::2] and all(map(is_near, a[1::2], b[1::2]))


def check_step(client, name, request, right, how=""):
    def ask():
        client.send(*(word.encode("latin-1") for word in request))
        return client.read_typed()

    right = MODULE_BUGS.get((name, " ".join(request)), right)
    if "soon" in how:
        wait_until(lambda: matches(ask(), right, how))
    else:
        answer = ask()
        assert right is None or matches(answer, right, how), (name, request, answer, right)


@pytest.mark.parametrize("module", ["json", "sketches", "timeseries"])
def test_replies_agree(start, server, tmp_path, module):
    cases = gzip.decompress((RECORDINGS / f"{module}.jsonl.gz").read_bytes()).splitlines()
    for number, case in enumerate(map(json.loads, cases)):
        own = server
        if "rdb" in case:
            (folder := tmp_path / str(number)).mkdir()
            shutil.copy(RECORDINGS / case["rdb"], folder / "dump.rdb")
            own = start(folder=folder)
        with Connection(own.port) as client:
            for step in case["steps"]:
                check_step(client, case["name"], *step)
            client("FLUSHALL")
    assert len(cases) > 200
