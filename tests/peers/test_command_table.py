"""We have Redis's commands and options, and describe them as it does."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

from support.resp import Typed
from support.server import CINNABAR, peer_program

OUR_OWN = {"cluster|peer", "cluster|reseed"}

# Between Redis's nodes, SYNCSLOTS carries a migration. Ours only takes it from a master.
SYNCSLOTS = {"SYNC", "RDBCHANNEL", "SNAPSHOT-EOF", "STREAM-EOF", "ACK", "FAIL", "CONF"}
ABSENT_OPTIONS = {"script|debug": {"YES", "SYNC"}, "cluster|syncslots": SYNCSLOTS}
# Answered as a standalone Redis would, but left out of the syntax that users are shown.
UNADVERTISED_OPTIONS = {"client|kill": {"SLAVE"}}


# Their arguments are Redis's, and Valkey's as well.
WIDER_COMMANDS = {"client|list", "client|kill"}


@pytest.fixture
def clients(start):
    return start().connect(3), start("redis").connect(3)


def describe(info):
    name, arity, flags, first, last, step, categories, tips, specs, subcommands = info
    yield (
        name.decode().lower(),
        {
            "arity": arity,
            "flags": set(flags),
            "categories": set(categories),
            "tips": tips,
            "key range": (first, last, step),
            "key specs": [spec | {b"notes": b"notes" in spec} for spec in specs],
        },
    )
    for subcommand in subcommands:
        yield from describe(subcommand)


def table(client):
    return dict(row for info in client("COMMAND") for row in describe(info))


def test_rows_agree_with_redis(clients):
    ours, wanted = map(table, clients)
    assert len(wanted) > 350
    for name, row in wanted.items():
        if "module" in row["flags"]:  # Redis gives these no categories, and has reads write keys.
            row["categories"] = ours[name]["categories"]
            if "readonly" in row["flags"]:
                row["key specs"][0][b"flags"] = ["RO", "access"]
    wanted["cluster|replicate"]["arity"] = -3  # It takes Valkey's NO ONE too.
    assert {name: ours.get(name) for name in wanted} == wanted


def test_every_other_row_agrees_with_valkey(start, clients):
    ours, redis = map(table, clients)
    valkey = table(start("valkey").connect(3))
    others = {
        name for name in ours.keys() - redis.keys() - OUR_OWN if "module" not in ours[name]["flags"]
    }
    assert others >= {"delifeq", "client|capa"}
    assert {name: ours[name] for name in others} == {name: valkey.get(name) for name in others}


def test_the_manual_names_every_missing_command(clients):
    ours, theirs = map(table, clients)
    manual = (Path(__file__).parents[2] / "docs/compatibility.md").read_text()
    named = {name.lower().replace(" ", "|") for name in re.findall(r"[A-Z][A-Z -]+[A-Z]", manual)}
    assert theirs.keys() - ours.keys() - named == set()


def tokens_in(arguments):
    for argument in arguments:
        if token := argument.get(b"token"):
            yield token.decode().upper()
        yield from tokens_in(argument.get(b"arguments", []))


def pages(docs):
    for name, doc in docs.items():
        yield name.decode(), doc
        yield from pages(doc.get(b"subcommands", {}))


def test_no_other_option_is_missing(start):
    listing = subprocess.check_output([CINNABAR, "--list-commands"], text=True).splitlines()
    rows = csv.DictReader(listing, delimiter="\t", quoting=csv.QUOTE_NONE)
    ours = {row["name"]: set(re.split(r"[][<>| ]", row["syntax"])) for row in rows}
    docs = pages(start("redis").connect(3)("COMMAND", "DOCS"))
    theirs = {name: set(tokens_in(doc.get(b"arguments", []))) for name, doc in docs}
    missing = {name: lack for name in ours if (lack := theirs.get(name, set()) - ours[name])}
    assert missing == ABSENT_OPTIONS | UNADVERTISED_OPTIONS


def without_prose(reply):
    """Keeps each RESP type and the order of fields, since clients rely on both."""
    if not isinstance(reply.value, tuple):
        return reply
    if reply.kind != "%":
        return reply.kind, [without_prose(item) for item in reply.value]
    fields = []
    for name, value in zip(reply.value[::2], reply.value[1::2], strict=True):
        if name.value == b"summary" and fields:  # An argument's, which few have.
            continue
        if name.value in (b"summary", b"complexity", b"replaced_by", b"subcommands"):
            value = Typed(value.kind, None)
        elif name.value == b"history":
            value = Typed(value.kind, tuple(note.value[0] for note in value.value))
        fields.append((name, without_prose(value)))
    return fields


def orders_in(doc):
    """Such as O(N+M*log(M)), without spaces or signs of multiplication."""
    text = re.sub(r"[ *]", "", doc.get(b"complexity", b"").decode())
    return re.findall(r"O\((?:[^()]|\([^()]*\))*\)", text)


def page_of(client, name):
    client.send("COMMAND", "DOCS", name)
    return without_prose(client.read_typed().value[1])


def shared_pages(clients):
    ours, theirs = (dict(pages(client("COMMAND", "DOCS"))) for client in clients)
    names = (ours.keys() & theirs.keys()) - {"cluster|syncslots"}
    return {name: (ours[name], theirs[name]) for name in names}


def test_docs_have_the_facts_and_the_shape_of_redis(clients):
    shared = shared_pages(clients)
    assert len(shared) > 350
    for name, (ours, theirs) in shared.items():
        if name not in WIDER_COMMANDS:
            assert page_of(clients[0], name) == page_of(clients[1], name), name
        assert list(ours) == list(theirs), name
        assert set(orders_in(theirs)) >= set(orders_in(ours)) >= set(orders_in(theirs)[:1]), name


def only_with_tokens(arguments, tokens):
    for argument in arguments:
        if b"token" not in argument or argument[b"token"].decode() in tokens:
            nested = list(only_with_tokens(argument.get(b"arguments", []), tokens))
            yield argument | ({b"arguments": nested} if nested else {})


def test_wider_commands_keep_the_arguments_of_redis(clients):
    shared = shared_pages(clients)
    for name in WIDER_COMMANDS:
        ours, theirs = (doc[b"arguments"] for doc in shared[name])
        assert list(only_with_tokens(ours, set(tokens_in(theirs)))) == theirs


def test_redis_cli_gives_hints_and_help(server, cli_for):
    terminal = cli_for(server.port, peer_program("redis", "cli")).on_terminal()
    terminal.expect("> ")
    terminal.type("help getex\r")
    assert "key [EX seconds|PX milliseconds|" in terminal.expect("summary:")
    assert "6.2.0" in terminal.expect("group:")
    terminal.expect("> ")
    terminal.type("zrange k 0 1 rev limit ")
    terminal.expect("offset count [BYSCORE|BYLEX] [WITHSCORES]")


RENAMINGS = """
rename-command get fetch
rename-command keys ""
rename-command ttl keys
rename-command config cfg
rename-command object ""
rename-command lpush spare
rename-command rpush lpush
rename-command spare rpush
rename-command strlen strlen
"""
RENAMED_NAMES = sorted(set(RENAMINGS.split()) - {"rename-command", '""'})


def test_renamed_commands_are_described_as_in_redis(start, tmp_path):
    config = tmp_path / "renamings.conf"
    config.write_text(RENAMINGS)
    names = [*RENAMED_NAMES, "config|get", "cfg|get", "object|freq"]

    def observe(client):
        listed = {name.decode() for name in client("COMMAND", "LIST")}
        return (
            [info and info[0] for info in client("COMMAND", "INFO", *names)],
            list(client("COMMAND", "DOCS", *names)),
            [client("COMMAND", "GETKEYS", name, "k") for name in names],
            [
                (name in listed, name in described)
                for described in [table(client)]
                for name in names
            ],
        )

    ours, theirs = (start(peer, config=config).connect(3) for peer in (None, "redis"))
    assert observe(ours) == observe(theirs)
