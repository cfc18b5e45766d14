"""We have Redis's commands and options, and describe them as it does."""

import re
from pathlib import Path

import pytest

CLUSTER_ONLY = {"restore-asking", "trimslots"}
MODULES_AND_DEBUG = {"module|load", "module|loadex", "module|unload", "debug"}
LATE_STREAM_COMMANDS = {"xcfgset", "xidmprecord"}

ABSENT_OPTIONS = {
    "script|debug": {"YES", "SYNC"},
    "xadd": {"IDMP", "IDMPAUTO"},
    "xreadgroup": {"CLAIM"},
}
# Answered as a standalone Redis would, but left out of the syntax that users are shown.
UNADVERTISED_OPTIONS = {"client|kill": {"SLAVE"}, "hotkeys|start": {"SLOTS"}}


@pytest.fixture
def clients(start):
    return start().connect(3), start("redis").connect(3)


def describe(info):
    name, arity, flags, first, last, step, categories, _tips, specs, subcommands = info
    yield (
        name.decode().lower(),
        {
            "arity": arity,
            "flags": set(flags),
            "categories": set(categories),
            "key range": (first, last, step),
            "key specs": [(set(s[b"flags"]), s[b"begin_search"], s[b"find_keys"]) for s in specs],
        },
    )
    for subcommand in subcommands:
        yield from describe(subcommand)


def table(client):
    return dict(row for info in client("COMMAND") for row in describe(info))


def is_out_of_scope(name, row):
    return (
        name in CLUSTER_ONLY | MODULES_AND_DEBUG | LATE_STREAM_COMMANDS
        or name.startswith("cluster|")
        or "@array" in row["categories"]
        or "module" in row["flags"]  # Vector sets.
    )


def test_rows_agree_with_redis(clients):
    ours, theirs = map(table, clients)
    wanted = {name: row for name, row in theirs.items() if not is_out_of_scope(name, row)}
    assert len(wanted) > 350
    assert {name: ours.get(name) for name in wanted} == wanted
    assert {name for name in ours.keys() - wanted if not name.startswith("bf.")} == {"delifeq"}


def test_the_manual_names_every_missing_command(clients):
    ours, theirs = map(table, clients)
    manual = (Path(__file__).parents[2] / "docs/compatibility.md").read_text()
    named = {name.lower().replace(" ", "|") for name in re.findall(r"[A-Z][A-Z -]+[A-Z]", manual)}
    assert {n for n in theirs.keys() - ours.keys() - named if not n.startswith("cluster|")} == set()


def tokens_in(arguments):
    for argument in arguments:
        if token := argument.get(b"token"):
            yield token.decode().upper()
        yield from tokens_in(argument.get(b"arguments", []))


def options(docs):
    for name, doc in docs.items():
        yield name.decode(), set(tokens_in(doc.get(b"arguments", [])))
        yield from options(doc.get(b"subcommands", {}))


def test_no_other_option_is_missing(clients):
    ours, theirs = (dict(options(client("COMMAND", "DOCS"))) for client in clients)
    missing = {name: lack for name in ours if (lack := theirs.get(name, set()) - ours[name])}
    assert missing == ABSENT_OPTIONS | UNADVERTISED_OPTIONS
