"""Command-line clients, ours and Debian's redis-cli, each aimed at one server."""

import os
import subprocess
from typing import NamedTuple

from support.server import BUILD
from support.terminal import PATIENCE, Terminal

OURS, STOCK = BUILD / "cinnabar-cli", "redis-cli"


class Result(NamedTuple):
    status: int
    output: str
    errors: str


class Cli:
    """Call it with arguments to run it to its end. Bytes that are not UTF-8 become surrogates."""

    def __init__(self, program, port, home):
        self.start = [program, "-h", "127.0.0.1", "-p", port]
        inherited = {name: value for name, value in os.environ.items() if "REDISCLI" not in name}
        self.environment = inherited | {"HOME": str(home), "LC_ALL": "C"}
        self.terminals = []

    def command(self, *arguments):
        return [str(word) for word in (*self.start, *arguments)]

    def __call__(self, *arguments, feed="", **environment):
        done = subprocess.run(
            self.command(*arguments),
            input=os.fsencode(feed),
            env=self.environment | environment,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        return Result(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def output(self, *arguments, **options):
        status, output, errors = self(*arguments, **options)
        assert status == 0, errors
        return output

    def failure(self, *arguments, status=1, **options):
        """What it says on standard error, as it fails."""
        result = self(*arguments, **options)
        assert result.status == status and "Sanitizer" not in result.errors, result
        return result.errors

    def on_terminal(self, *arguments, **redirections):
        self.terminals.append(Terminal(self.command(*arguments), self.environment, **redirections))
        return self.terminals[-1]

    def close(self):
        for terminal in self.terminals:
            terminal.close()
