"""Fails if a file in src/ includes a header from a layer above its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "programs",
    "cli",
    "server",
    "replication",
    "persistence",
    "scripting",
    "commands",
    "engine",
    "net",
    "store",
    "formats",
    "types",
    "structures",
    "base",
]


def faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        layer = path.relative_to(source).parts[0]
        if layer not in LAYERS:
            yield f"{path}: {layer} is not a layer"
            continue
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
            if header.split("/")[0] not in LAYERS[LAYERS.index(layer) :]:
                yield f"{path}: {header} is not in this layer or a lower one"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent / "src")) or None)
