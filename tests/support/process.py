"""What the kernel says about a server's process."""

import re
from pathlib import Path

import pytest


def skip_without_slab(client):
    if client.info("memory")["mem_allocator"] == "libc":
        pytest.skip("sanitizers bring their own allocator")


def status(server, field):
    """A number from /proc/PID/status, in bytes if it is a size."""
    text = Path(f"/proc/{server.process.pid}/status").read_text()
    number, unit = re.search(rf"^{field}:\s*(\d+)( kB)?", text, re.M).groups()
    return int(number) * (1024 if unit else 1)


def mappings(server):
    """The sizes in bytes of each mapping, such as Size and Rss, and its VmFlags."""
    text = Path(f"/proc/{server.process.pid}/smaps").read_text()
    for sizes, flags in re.findall(r"(.*?)^VmFlags:(.*?)$", text, re.M | re.S):
        fields = {name: int(kb) * 1024 for name, kb in re.findall(r"(\w+): +(\d+) kB", sizes)}
        yield fields | {"VmFlags": flags.split()}


def room_to_regrow(server):
    """The bytes that are not resident, in mappings that ask the kernel for huge pages."""
    return sum(one["Size"] - one["Rss"] for one in mappings(server) if "hg" in one["VmFlags"])
