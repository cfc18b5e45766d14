"""Writes the command and settings references in docs/ from the server's own tables.

Each page is written by hand down to a marker line, and generated from there to its end.
"""

import argparse
import csv
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

Row = dict[str, str]

MARKER = "<!-- `make docs` writes the rest of this page from the server's tables. -->\n"
GROUP_TITLES = {
    "generic": "Keys and databases",
    "string": "Strings",
    "list": "Lists",
    "hash": "Hashes",
    "set": "Sets",
    "sorted-set": "Sorted sets",
    "stream": "Streams",
    "array": "Arrays",
    "bitmap": "Bitmaps",
    "hyperloglog": "HyperLogLog",
    "vectorset": "Vector sets",
    "bf": "Bloom filters",
    "cf": "Cuckoo filters",
    "cms": "Count-min sketches",
    "topk": "Top-K",
    "tdigest": "T-digests",
    "timeseries": "Time series",
    "json": "JSON",
    "geo": "Places",
    "pubsub": "Publish and subscribe",
    "transactions": "Transactions",
    "scripting": "Scripts and functions",
    "connection": "Connections",
    "server": "The server",
}
CHANGES = {"live": "Any time", "fixed": "At start", "protected": "If allowed"}
UNBOUNDED = 2**31 - 1  # A limit this large is only the width of a number.


def read_table(build: Path, name: str) -> list[Row]:
    text = subprocess.check_output([build / "cinnabar-server", f"--list-{name}"], text=True)
    rows = csv.DictReader(text.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return sorted(rows, key=lambda row: row["name"].split("|"))


def prose(text: str) -> str:
    """Escapes what Markdown would take for markup, outside code spans."""
    return re.sub(r"(`[^`]*`)|[*<\[]", lambda found: found[1] or "\\" + found[0], text)


def section(heading: str, introduction: str, columns: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [columns.split(", "), ["---"] * len(columns.split(", ")), *rows]
    table = ["| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines]
    return "\n" + "\n\n".join(filter(None, [heading, introduction, "\n".join(table)])) + "\n"


def describe_command(command: Row) -> list[str]:
    usage = f"{command['name'].upper().replace('|', ' ')} {command['syntax']}".strip()
    return [f"`{usage}`", prose(command["summary"]), command["categories"]]


def command_reference(commands: list[Row]) -> str:
    groups: dict[str, list[Row]] = {group: [] for group in GROUP_TITLES}
    for command in commands:
        groups.setdefault(command["group"], []).append(command)
    contents, sections = "\n", ""
    for group, members in groups.items():
        title = GROUP_TITLES.get(group, group.capitalize())
        contents += f"- [{title}](#{title.lower().replace(' ', '-')})\n"
        rows = map(describe_command, members)
        sections += section(f"## {title}", "", "Command, What it does, ACL categories", rows)
    return contents + sections


def names_of(setting: Row) -> str:
    return f"`{setting['name']}`" + (f" or `{setting['alias']}`" if setting["alias"] else "")


def with_unit(size: int) -> str:
    for unit, factor in [("gb", 1 << 30), ("mb", 1 << 20), ("kb", 1 << 10)]:
        if size and size % factor == 0:
            return f"{size // factor}{unit}"
    return str(size)


def default_of(setting: Row) -> str:
    if setting["name"] == "dir":
        return "The current folder"
    if setting["kind"] == "lines":
        return "None"
    value = with_unit(int(setting["default"])) if setting["kind"] == "bytes" else setting["default"]
    return f"`{value}`" if value else '`""`'


def values_of(setting: Row) -> str:
    kind, values = setting["kind"], setting["values"].split()
    if kind not in ("int", "bytes"):
        return ", ".join(["yes", "no"] if kind == "bool" else values) or "Text"
    least, most = map(int, values)
    if kind == "bytes":
        limit = f" to {with_unit(most)}" if most < UNBOUNDED else ""
        return f"Size from {with_unit(least)}{limit}"
    if most < UNBOUNDED:
        return f"{least} to {most}"
    return f"Number from {least}" if least > -UNBOUNDED else "Number"


def settings_reference(settings: list[Row]) -> str:
    working = [
        [names_of(s), default_of(s), values_of(s), CHANGES[s["status"]], prose(s["summary"])]
        for s in settings
        if s["status"] in CHANGES
    ]
    inert = [[names_of(s), default_of(s)] for s in settings if s["status"] == "inert"]
    unsupported = [
        [names_of(s), default_of(s), prose(s["summary"])]
        for s in settings
        if s["status"] == "unsupported"
    ]
    return (
        section(
            "## Settings",
            'CONFIG SET changes those marked "Any time", and with `enable-protected-configs` also\n'
            'those marked "If allowed".',
            "Name, Default, Values, Changes, Meaning",
            working,
        )
        + section(
            "## Settings that have no effect",
            "These tune parts of Redis or Valkey that Cinnabar does not have. They are checked,\n"
            "shown by CONFIG GET and named once in the log, so that existing files and tools\n"
            "work. `threads` does the job of `io-threads`.",
            "Name, Default",
            inert,
        )
        + section(
            "## Settings that are refused",
            "Any other value would promise something that Cinnabar does not do.",
            "Name, Accepted value, Why",
            unsupported,
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds cinnabar-server")
    parser.add_argument("--check", action="store_true", help="only fail if a page is stale")
    parser.add_argument("--docs", type=Path, default=Path(__file__).resolve().parents[1] / "docs")
    options = parser.parse_args()
    references = {
        options.docs / "commands.md": command_reference(read_table(options.build, "commands")),
        options.docs / "configuration.md": settings_reference(
            read_table(options.build, "settings")
        ),
    }
    stale = []
    for page, reference in references.items():
        by_hand, marker, generated = page.read_text(encoding="utf-8").partition(MARKER)
        if not marker:
            sys.exit(f"{page} has lost this line: {MARKER.strip()}")
        if generated == reference:
            continue
        stale.append(page.name)
        if not options.check:
            page.write_text(by_hand + marker + reference, encoding="utf-8")
    if stale and options.check:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `make docs`.")


if __name__ == "__main__":
    main()
