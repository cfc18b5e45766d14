"""Runs the small programs in tests/peers/apps, after fetching the libraries that they use."""

import contextlib
import fcntl
import functools
import json
import os
import select
import signal
import subprocess

from support.server import ROOT

FOLDER = ROOT / "tests/peers/apps"
DEBIAN_PYTHON = "/usr/bin/python3"
DEBIAN_PACKAGES = ["ruby-sidekiq", "python3-celery", "python3-rq", "python3-django-redis"]
NPM_PACKAGES = ["bullmq@6.9.0", "ioredis@6.2.0", "redis@6.4.0"]
NPM_PACKAGES += ["luxon@3.7.2", "ms@2.1.3"]  # The only dependencies that those leave unpinned.
TIMEOUT_SECONDS = 60  # It only bounds a failing test.


def script(name, *arguments, **options):
    return subprocess.check_output([ROOT / "scripts" / name, *arguments], text=True, **options)


@functools.cache
def need_debian_packages():
    with (ROOT / "scripts/need-packages").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # apt fails if another test process is running it.
        script("need-packages", *DEBIAN_PACKAGES)


@functools.cache
def node():
    """The command that starts Node.js. Debian 12's is too old for these libraries."""
    programs = script("conda-program", "node", "nodejs=22.22").strip()
    with_npm = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    modules = script("npm-packages", *NPM_PACKAGES, env=with_npm).strip()
    return "env", f"NODE_PATH={modules}", f"{programs}/node"


def python_with_recent_redis_py():
    programs = script("conda-program", "redis-py", "redis-py=7.4.0", "python=3.12").strip()
    return f"{programs}/python"


def url_of(server):
    return f"redis://127.0.0.1:{server.port}/1"


@contextlib.contextmanager
def process(server, command, **streams):
    """Inherits no variables, as one such as CELERY_BROKER_URL could name somebody's real server."""
    environment = {
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "REDIS_PORT": str(server.port),
        "REDIS_URL": url_of(server),
    }
    with subprocess.Popen(
        command, cwd=FOLDER, env=environment, start_new_session=True, **streams
    ) as child:
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # Workers fork.


def report(server, *command):
    """Runs a program to its end, and returns the JSON that it prints."""
    with process(server, command, stdout=subprocess.PIPE) as app:
        output, _ = app.communicate(timeout=TIMEOUT_SECONDS)
    assert app.returncode == 0
    return json.loads(output)


@contextlib.contextmanager
def worker(server, *command):
    """Keeps a program running, and then expects it to stop cleanly when asked."""
    with process(server, command) as app:
        yield
        app.terminate()
        assert app.wait(TIMEOUT_SECONDS) == 0


class Conversation:
    """Call it with a line for a program, which answers with a line of JSON."""

    def __init__(self, app):
        self.app = app

    def __call__(self, line):
        self.app.stdin.write(f"{line}\n".encode())
        return self.answer()

    def answer(self):
        assert select.select([self.app.stdout], [], [], TIMEOUT_SECONDS)[0], "no answer"
        line = self.app.stdout.readline()
        assert line, "the program ended"
        return json.loads(line)

    def finish(self):
        """Ends the program's input, and returns its last answer."""
        self.app.stdin.close()
        answer = self.answer()
        assert self.app.wait(TIMEOUT_SECONDS) == 0
        return answer


@contextlib.contextmanager
def conversation(server, *command):
    with process(server, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as app:
        yield Conversation(app)


def errors_sent(server):
    """Counts error replies by code, for libraries swallow some of them."""
    fields = server.connect().info("errorstats")
    return {
        name.removeprefix("errorstat_"): int(value.removeprefix("count="))
        for name, value in fields.items()
    }
