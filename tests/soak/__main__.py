import argparse
import random
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

import soak
from soak.pair import Pair
from soak.rounds import run

parser = argparse.ArgumentParser(prog="soak", description=soak.__doc__)
parser.add_argument("--minutes", type=float, default=20, help="how long to run (default: 20)")
parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="(default: any)")
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="cinnabar-soak-"))
print(f"Seed {options.seed}, for {options.minutes:g} minutes, in {folder}", flush=True)
try:
    with Pair(folder) as pair:
        run(pair, options.seed, options.minutes * 60)
except Exception:
    traceback.print_exc()
    sys.exit(f"FAILED with seed {options.seed}. The servers' logs and files are in {folder}")
shutil.rmtree(folder)
print("Passed")
