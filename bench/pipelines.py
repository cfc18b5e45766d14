"""Sends commands that the load program's templates cannot make."""

from collections.abc import Sequence

from .harness import Server

Command = Sequence[object]

PIPELINE = 25
END = b"+PONG\r\n"


def encode(command: Command) -> bytes:
    words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def pipelines(commands: Sequence[Command]) -> list[bytes]:
    groups = (commands[at : at + PIPELINE] for at in range(0, len(commands), PIPELINE))
    return [b"".join(map(encode, [*group, ["PING"]])) for group in groups]


def exchange(server: Server, requests: Sequence[bytes]) -> list[bytes]:
    replies = []
    with server.connect() as link:
        for request in requests:
            link.sendall(request)
            reply = b""
            while not reply.endswith(END):
                reply += link.recv(1 << 16)
            if b"-ERR" in reply:
                raise SystemExit(reply.decode())
            replies.append(reply)
    return replies
