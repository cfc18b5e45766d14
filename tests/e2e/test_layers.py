"""The check that keeps the folders of src/ in order, on small trees that break its rules."""

import subprocess
import sys

import pytest

from support.server import ROOT


def faults(folder, includes):
    for name, headers in includes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    command = [sys.executable, ROOT / "scripts/check_layers.py", folder]
    result = subprocess.run(command, capture_output=True, text=True)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


def test_includes_may_point_down(tmp_path):
    includes = {"engine/exec/a.c": ["engine/exec/b.h", "engine/client/c.h", "base/d.h"]}
    assert faults(tmp_path, includes) == ""


@pytest.mark.parametrize(
    ("includes", "complaint"),
    [
        (
            {"engine/exec/a.c": ["engine/client/b.h"], "engine/client/b.c": ["engine/exec/a.h"]},
            "engine/client/b.c includes engine/exec/a.h",
        ),
        ({"extensions/one/a.c": ["extensions/two/b.h"]}, "not in a lower layer"),
        ({"store/a.c": ["store/b.h"], "store/b.c": ["store/a.h"]}, "include each other"),
        ({"store/new/a.c": []}, "store/new is not in the list"),
        ({f"base/{number}.c": [] for number in range(31)}, "base has 31 files"),
    ],
)
def test_a_fault_is_named(tmp_path, includes, complaint):
    assert complaint in faults(tmp_path, includes)
