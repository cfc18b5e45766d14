"""Makes a server's system calls fail on request: start(environment=faults.environment)."""

import errno

from support.server import BUILD

PRELOAD = {
    "LD_PRELOAD": str(BUILD / "unit/libfaults.so"),
    "ASAN_OPTIONS": "verify_asan_link_order=0",
}


def filesystem(**errors):
    """The environment in which each folder_sync, ofd_lock or plain_lock fails with its errno."""
    return PRELOAD | {f"{call.upper()}_ERRNO": str(error) for call, error in errors.items()}


def thread_limit(count):
    """The environment in which a process has at most that many threads."""
    return PRELOAD | {"THREAD_LIMIT": str(count)}


class Shortage:
    """Makes the system refuse a new "thread", or a new "watch" on a descriptor."""

    def __init__(self, folder, resource):
        self.path = folder / f"{resource}-faults"
        self.environment = PRELOAD | {f"{resource.upper()}_FAULT_FILE": str(self.path)}

    def refuse(self):
        self.path.touch()

    def mend(self):
        self.path.unlink()


class SaverGate:
    """Holds a background save at its next write to the disk."""

    def __init__(self, folder):
        self.path = folder / "saver-gate"
        self.environment = PRELOAD | {"SAVER_GATE_FILE": str(self.path)}

    def close(self):
        self.path.write_text("")

    def allow_one_write(self):
        self.path.write_text("1")

    def open(self):
        self.path.unlink()


class DiskFaults:
    def __init__(self, folder):
        self.path = folder / "faults"
        self.environment = PRELOAD | {"FAULT_FILE": str(self.path)}

    def fail_from(self, call, error=errno.ENOSPC):
        """The given write, sync or rename from now fails, counting from 1, and all after it."""
        self.path.with_suffix(".new").write_text(f"{call} {error}")
        self.path.with_suffix(".new").rename(self.path)

    def has_struck(self):
        return int(self.path.read_text().split()[0]) <= 0

    def mend(self):
        self.path.unlink(missing_ok=True)
