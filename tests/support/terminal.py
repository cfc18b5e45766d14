"""A program on a real pseudo-terminal, typed at as a person would."""

import fcntl
import os
import select
import struct
import subprocess
import termios

UP, CTRL_C, CTRL_D, CTRL_R = "\x1b[A", "\x03", "\x04", "\x12"
PATIENCE = 60  # Seconds. It only bounds a failing test.


class Terminal:
    def __init__(self, command, environment, **redirections):
        self.fd, other_end = os.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", *map(str, command)],
            env=environment | {"TERM": "xterm"},
            **dict.fromkeys(["stdin", "stdout", "stderr"], other_end) | redirections,
        )
        os.close(other_end)
        self.unread = b""

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def receive(self):
        """Says whether there was more to show."""
        assert select.select([self.fd], [], [], PATIENCE)[0], self.unread
        try:
            self.unread += os.read(self.fd, 65536)
        except OSError:  # The program has closed its end.
            return False
        return True

    def expect(self, text):
        """Waits for the text, and returns what was shown before it."""
        while text.encode() not in self.unread:
            assert self.receive(), self.unread
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode().replace("\r", "")

    def finish(self):
        """Waits for the end, and returns the exit status and whatever else was shown."""
        while self.receive():
            pass
        return self.process.wait(PATIENCE), self.unread.decode().replace("\r", "")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
