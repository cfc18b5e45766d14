"""Fails if an include in src/ points up the list of folders, or if a folder is crowded.

A file may include headers from its own folder and from those after it, so folders form no cycle.
From the store upward, neither do the modules (a header with its source file) within a folder.
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

MOST_FILES = 30

# From the top down. Folders that match one `*` may not include each other.
LAYERS = """
    programs
    check
    cli/jobs cli/cluster cli/interface cli/connection cli/terminal
    server/lifecycle server/debug server/admin server/info server/reference server/listen
    server/metrics server/config server/process
    cluster cluster/commands cluster/migration cluster/failover cluster/sync cluster/peers
    cluster/view cluster/etcd cluster/map
    replication replication/replica replication/master replication/state
    persistence/aof persistence/snapshot
    scripting scripting/run scripting/lua
    catalog
    extensions/* extensions/timeseries/query extensions/timeseries/value
    extensions/json/path extensions/json/text extensions/json/tree
    extensions/array/regex extensions/sketch
    commands/geo commands/keys commands/string commands/list commands/set commands/zset
    commands/hash commands/stream commands/common
    engine/workers engine/exec engine/keywatch engine/pubsub engine/admission engine/client
    engine/stats engine/acl engine/request engine/registry
    store/reclaim store store/snapshot store/locks store/changelog store/keyspace store/entries
    net
    formats formats/rdb formats/resp
    types/* types
    structures/vectors structures/tables structures/trees structures/packed structures
    settings os text memory sync base
""".split()  # noqa: SIM905


def depth_of(folder: Path) -> int | None:
    for name in str(folder), str(folder.parent / "*"):
        if name in LAYERS:
            return LAYERS.index(name)
    return None


def module_of(path: Path) -> Path:
    """`name_layout.h` is the private part of `name`."""
    return path.with_name(path.stem.removesuffix("_layout"))


def faults(source: Path) -> Iterator[str]:
    paths = sorted(path.relative_to(source) for path in source.rglob("*.[ch]"))
    for folder, count in Counter(path.parent for path in paths).items():
        if depth_of(folder) is None:
            yield f"{folder} is not in the list of layers"
        if count > MOST_FILES:
            yield f"{folder} has {count} files, and may have {MOST_FILES}"

    uses: dict[Path, set[Path]] = defaultdict(set)
    for path in paths:
        text, depth = (source / path).read_text(), depth_of(path.parent) or 0
        for header in map(Path, re.findall(r'^#include "(.*)"', text, re.MULTILINE)):
            if header.parent != path.parent and (depth_of(header.parent) or 0) <= depth:
                yield f"{path} includes {header}, which is not in a lower layer"
            elif header.parent == path.parent and depth <= LAYERS.index("store/entries"):
                uses[module_of(path)] |= {module_of(header)} - {module_of(path)}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        yield "these modules include each other: " + ", ".join(map(str, cycle.args[1][1:]))


if __name__ == "__main__":
    source = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "src"
    sys.exit("\n".join(faults(source)) or None)
