"""Stand-ins for servers, for the states in which a real one cannot be held."""

import contextlib
import socket
import threading

from support.resp import Error
from support.server import free_port


def to_resp(reply):
    if isinstance(reply, Error):
        return f"-{reply.text}\r\n".encode()
    if isinstance(reply, int):
        return b":%d\r\n" % reply
    if isinstance(reply, list):
        return b"*%d\r\n" % len(reply) + b"".join(map(to_resp, reply))
    if isinstance(reply, bytes):
        return b"$%d\r\n%s\r\n" % (len(reply), reply)
    return f"+{reply}\r\n".encode()


class Scripted:
    """`replies` maps the start of a command to its reply, to a function that gives one, or to None
    for silence. The rest get OK. `heard` lists the commands, each as one string."""

    def __init__(self, host="127.0.0.1"):
        self.host, self.port, self.replies, self.heard = host, free_port(), {}, []
        self.address = f"{host}:{self.port}"
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.listener = socket.create_server((host, self.port), family=family)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[peer], daemon=True).start()

    def serve(self, peer):
        with peer, peer.makefile("rb") as lines, contextlib.suppress(OSError):
            while header := lines.readline():
                words = [lines.readline() for _ in range(2 * int(header[1:]))][1::2]
                self.heard.append(" ".join(word.decode().strip() for word in words))
                if (reply := self.reply_to(self.heard[-1])) is not None:
                    peer.sendall(to_resp(reply))

    def reply_to(self, command):
        start = next((start for start in self.replies if command.startswith(start)), None)
        reply = self.replies.get(start, "OK")
        return reply() if callable(reply) else reply

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
