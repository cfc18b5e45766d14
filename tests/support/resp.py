"""A small RESP client that shows replies as they are, with no conversions of its own."""

import socket
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Error:
    text: str


@dataclass(frozen=True)
class Typed:
    """A reply with its RESP type byte kept, for comparing two servers exactly."""

    kind: str
    value: object


class Push(list):
    """An out-of-band RESP3 message."""


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def plain(reply):
    """Simple strings become str, bulk strings bytes, maps dict, and sets and arrays list."""
    kind, value = reply.kind, reply.value
    if value is None or kind in "$:(":
        return value
    if kind in "*~>%":
        items = [plain(item) for item in value]
        if kind == "%":
            return dict(zip(items[::2], items[1::2], strict=True))
        return Push(items) if kind == ">" else items
    convert = {"+": str, "-": Error, ",": float, "#": "t".__eq__, "=": lambda text: text[4:]}
    return convert[kind](value)


class Connection:
    """Call it with a command's words to get the reply. Errors are returned, not raised."""

    def __init__(self, port, protocol=2, timeout=30, host="127.0.0.1", tls=None):
        """`port` may be a Unix socket's Path, and `tls` is an SSLContext."""
        if isinstance(port, Path):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(str(port))
        else:
            self.socket = socket.create_connection((host, port), timeout=timeout)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket)
        self.replies = self.socket.makefile("rb")
        if protocol == 3:
            self("HELLO", 3)

    def __call__(self, *words):
        self.send(*words)
        return self.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.replies.close()
        self.socket.close()

    def send(self, *words):
        self.socket.sendall(encode(*words))

    def send_all(self, commands):
        """The timeout bounds each stall. With `sendall` it would bound the whole of a long load."""
        unsent = memoryview(b"".join(encode(*words) for words in commands))
        while unsent:
            unsent = unsent[self.socket.send(unsent) :]

    def pipeline(self, commands):
        commands = list(commands)
        self.send_all(commands)
        return [self.read() for _ in commands]

    def read(self):
        return plain(self.read_typed())

    def read_typed(self):
        line = self.replies.readline()
        if not line:
            raise ConnectionResetError("the server closed the connection")
        kind, rest = chr(line[0]), line[1:-2]
        if kind in "+-,#":
            return Typed(kind, rest.decode("latin-1"))
        if kind == "_" or (rest == b"-1" and kind != ":"):
            return Typed(kind, None)
        if kind in ":(":
            return Typed(kind, int(rest))
        if kind in "$=":
            return Typed(kind, self.replies.read(int(rest) + 2)[:-2])
        count = int(rest) * (2 if kind == "%" else 1)
        return Typed(kind, tuple(self.read_typed() for _ in range(count)))

    def is_closed(self):
        """Waits for the next byte, and says whether the stream ended instead."""
        try:
            return self.replies.read(1) == b""
        except ConnectionResetError:
            return True

    def info(self, *sections):
        """INFO's fields, with whole numbers as int."""
        lines = self("INFO", *sections).decode().splitlines()
        fields = dict(line.split(":", 1) for line in lines if ":" in line)
        return {name: int(v) if v.lstrip("-").isdigit() else v for name, v in fields.items()}
