import argparse
import random
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import chaos
from chaos.faults import OF_A_SHARD
from chaos.fleet import PLANS
from chaos.layouts import ClusterFleet, GroupFleet
from chaos.rounds import Run

parser = argparse.ArgumentParser(prog="chaos", description=chaos.__doc__)
parser.add_argument("--failovers", type=int, default=200, help="when to stop (default: 200)")
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(default: any)")
parser.add_argument(
    "--mode",
    choices=["lossless", "async"],
    default="lossless",
    help="async reports what was lost, and does not fail for it (default: lossless)",
)
parser.add_argument("--group", action="store_true", help="run groups, in place of a cluster")
parser.add_argument(
    "--shards", type=int, default=len(PLANS), help="or groups (default: %(default)s)"
)
parser.add_argument("--node-timeout", type=int, default=1000, metavar="MS", help="(default: 1000)")
parser.add_argument(
    "--only",
    nargs="+",
    choices=sorted({fault.__name__ for fault in OF_A_SHARD}),
    help="deal the nodes only these faults",
)
parser.add_argument("--keep", action="store_true", help="keep the logs of a run that passes")
options = parser.parse_args()

for number in (signal.SIGTERM, signal.SIGHUP):  # The nodes must be ended too.
    signal.signal(number, signal.default_int_handler)

folder = Path(tempfile.mkdtemp(prefix="cinnabar-chaos-"))
print(
    f"Seed {options.seed}, {options.mode}, {options.failovers} failovers, in {folder}", flush=True
)
deck = [fault for fault in OF_A_SHARD if not options.only or fault.__name__ in options.only]
layout = GroupFleet if options.group else ClusterFleet
fleet = layout(folder, options.shards, options.mode == "lossless", options.node_timeout / 1000)
try:
    with fleet:
        run = Run(fleet, options.seed, deck)
        try:
            run.until(options.failovers)
        finally:
            print(run.summary(), flush=True)
except (Exception, KeyboardInterrupt):
    traceback.print_exc()
    sys.exit(f"FAILED with seed {options.seed}. The journal, history and logs are in {folder}")
if not options.keep:
    shutil.rmtree(folder)
for anomaly in {anomaly.kind: anomaly for anomaly in run.anomalies}.values():
    print(f"For example, {anomaly}")
print(f"Passed: all converged, and the history is {'not ' * bool(run.anomalies)}linearizable")
