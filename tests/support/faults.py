"""Makes a server's disk or threads fail on request: start(environment=faults.environment)."""

import errno

from support.server import BUILD

PRELOAD = {
    "LD_PRELOAD": str(BUILD / "unit/libfaults.so"),
    "ASAN_OPTIONS": "verify_asan_link_order=0",
}


class ThreadFaults:
    def __init__(self, folder):
        self.path = folder / "thread-faults"
        self.environment = PRELOAD | {"THREAD_FAULT_FILE": str(self.path)}

    def refuse(self):
        self.path.touch()

    def mend(self):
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
