"""Usage: make bench [ARGS="PART ..."]. With no parts it runs them all."""

import resource
import sys

from .defaults import defaults
from .durability import durability, huge
from .engine import engine
from .limits import limits
from .memory import memory
from .queues import queues
from .replication import replication
from .scale import scale
from .speed import commands, cores, latency, shapes, stock
from .stalls import stalls

SPEED = [defaults, queues, cores, engine, commands, shapes, latency, stock]
OTHERS = [memory, limits, durability, huge, replication, scale, stalls]
PARTS = {part.__name__: part for part in SPEED + OTHERS}

if not PARTS.keys() >= set(sys.argv[1:]):
    sys.exit("\n".join([__doc__, *(f"  {name:12}{part.__doc__}" for name, part in PARTS.items())]))

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
for name in sys.argv[1:] or PARTS:
    print(f"\n## {name}\n\n{PARTS[name].__doc__}")
    PARTS[name]()
