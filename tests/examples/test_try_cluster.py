"""What `make try-cluster` tells its user to type does what it says."""

import signal
import subprocess
import sys
from itertools import takewhile

from support.server import CINNABAR, ROOT, wait_until

FIRST_PORT = 9100  # Other tests take theirs from 10000 up.


def test_try_cluster():
    words = [ROOT / "scripts/try_cluster.py", CINNABAR, CINNABAR.with_name("cinnabar-cli")]
    command = [sys.executable, *words, str(FIRST_PORT)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as playground:
        try:
            lines = takewhile(lambda line: "Ctrl-C" not in line, playground.stdout)
            put, get, move, _, check = [line.split() for line in lines if line.startswith("  ")]

            def output(words):
                return subprocess.run(words, capture_output=True, text=True).stdout

            assert output(put) == "OK\n"
            assert output(get).startswith("MOVED")
            output(move)
            wait_until(lambda: output(get) == "hello\n")
            wait_until(lambda: "All 16384 slots covered" in output(check))
        finally:
            playground.send_signal(signal.SIGINT)
    assert playground.returncode == 0
