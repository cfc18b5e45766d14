"""Usage: make bench [ARGS="PART ..."]. With no parts it runs them all.
The parts `cluster` and `failover` stand for those whose names begin so.
"""

import resource
import sys

from .cluster import cluster_map, cluster_move, cluster_node, cluster_reshard
from .defaults import defaults
from .durability import durability, huge
from .engine import engine
from .extensions import documents, series
from .failover import failover_cost, failover_time
from .limits import limits
from .memory import memory
from .queues import queues
from .replication import replication
from .scale import scale
from .speed import commands, cores, latency, shapes, stock
from .stalls import stalls
from .vectors import vectors

SPEED = [defaults, queues, cores, engine, commands, shapes, latency, stock]
OTHERS = [memory, limits, durability, huge, replication, scale, stalls]
TYPES = [documents, series, vectors]
CLUSTER = [cluster_move, cluster_reshard, cluster_node, cluster_map]
FAILOVER = [failover_time, failover_cost]
PARTS = {part.__name__: part for part in SPEED + OTHERS + TYPES + CLUSTER + FAILOVER}
GROUPS = {
    "cluster": [part.__name__ for part in CLUSTER],
    "failover": [part.__name__ for part in FAILOVER],
}

names = [name for word in sys.argv[1:] for name in GROUPS.get(word, [word])]
if not PARTS.keys() >= set(names):
    sys.exit("\n".join([__doc__, *(f"  {name:14}{part.__doc__}" for name, part in PARTS.items())]))

_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
for name in names or PARTS:
    print(f"\n## {name}\n\n{PARTS[name].__doc__}")
    PARTS[name]()
