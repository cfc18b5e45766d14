"""Passwords, and what a client can do before it has given one."""

import contextlib
import fcntl
import socket
import struct

import pytest

from support.resp import Error, encode
from support.server import wait_until

NOAUTH = Error("NOAUTH Authentication required.")
WRONGPASS = Error("WRONGPASS invalid username-password pair or user is disabled.")


@pytest.fixture
def server(start):
    return start(requirepass="sesame")


def test_password_opens_and_reset_closes(client):
    assert client("GET", "k") == NOAUTH
    assert client("AUTH", "sesam") == client("AUTH", "nobody", "sesame") == WRONGPASS
    assert client.pipeline([["AUTH", "sesame"], ["SET", "k", 1]]) == ["OK", "OK"]
    assert client("AUTH", "wrong") == WRONGPASS
    assert client("GET", "k") == b"1"
    assert client.pipeline([["RESET"], ["GET", "k"]]) == ["RESET", NOAUTH]


def test_hello_changes_nothing_unless_it_signs_in(client):
    assert client("HELLO", 3).text.startswith("NOAUTH HELLO must be called")
    assert client("HELLO", 3, "AUTH", "default", "no", "SETNAME", "a") == WRONGPASS
    assert "names" in client("HELLO", 3, "AUTH", "default", "sesame", "SETNAME", "a b").text
    assert client("PING") == NOAUTH
    assert client("HELLO", 3, "AUTH", "default", "sesame", "SETNAME", "b")[b"proto"] == 3
    assert client("CLIENT", "GETNAME") == b"b"


def test_every_command_needs_the_password(server):
    admin, stranger = server.connect(), server.connect()
    admin("AUTH", "sesame")
    rows = [row for info in admin("COMMAND") for row in [info, *info[9]] if not row[9]]
    calls = {}
    for name, arity, *_ in rows:
        words = name.decode().split("|")
        calls[name.decode()] = words + ["1"] * (abs(arity) - len(words))
    for exempt in ["auth", "hello", "quit", "reset"]:
        del calls[exempt]
    replies = dict(zip(calls, stranger.pipeline(calls.values()), strict=True))
    assert replies.pop("exec") == Error(
        f"EXECABORT Transaction discarded because of: {NOAUTH.text}"
    )
    assert len(replies) > 200
    assert {name: reply for name, reply in replies.items() if reply != NOAUTH} == {}


def test_changing_the_password_spares_those_who_are_in(start):
    server = start()
    early = server.connect()
    assert "without any password" in early("AUTH", "x").text
    assert early("CONFIG", "SET", "requirepass", b"a\0b") == "OK"
    late, waiting = server.connect(), server.connect()
    assert (early("PING"), late("PING"), waiting("PING")) == ("PONG", NOAUTH, NOAUTH)
    assert (late("AUTH", "a"), late("AUTH", b"a\0b")) == (WRONGPASS, "OK")
    early("CONFIG", "SET", "requirepass", "")
    assert waiting("PING") == "PONG"
    early("CONFIG", "SET", "requirepass", "again")
    assert waiting("PING") == NOAUTH


def test_failed_config_set_leaves_the_passwords_alone(start):
    server = start()
    admin = server.connect()
    admin("ACL", "SETUSER", "default", ">kept")
    assert "failed" in admin("CONFIG", "SET", "requirepass", "new", "maxclients", "x").text
    assert server.connect().pipeline([["PING"], ["AUTH", "kept"]]) == [NOAUTH, "OK"]


@pytest.mark.parametrize(
    ("frame", "kind"), [(b"*11\r\n", "multibulk"), (b"*1\r\n$16385\r\n", "bulk")]
)
def test_frames_are_small_before_the_password(client, frame, kind):
    client.socket.sendall(frame)
    assert client.read() == Error(f"ERR Protocol error: unauthenticated {kind} length")
    assert client.is_closed()


def test_big_frames_may_follow_the_password_at_once(client):
    commands = [["AUTH", "sesame"], ["RPUSH", "l", *range(50)], ["APPEND", "s", "v" * 100_000]]
    assert client.pipeline(commands) == ["OK", 50, 100_000]


def test_stranger_cannot_pile_up_replies(server, client):
    with contextlib.suppress(ConnectionError):
        client.socket.sendall(encode("HELLO") * 200_000)
    wait_until(lambda: "over its output buffer limit" in server.log())


@pytest.mark.parametrize("head", [b"POST / HTTP/1.1\r\n", b"GET / HTTP/1.1\r\nhost: here\r\n"])
def test_http_request_runs_nothing(start, head):
    server = start()
    browser = server.connect()
    browser.socket.sendall(head + b"\r\nSET k v\r\n")
    assert browser.is_closed()
    assert server.connect()("EXISTS", "k") == 0
    assert "sent an HTTP request" in server.log()


def own_outer_address():
    get_interface_address = 0x8915
    with socket.socket() as probe:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):
                answer = fcntl.ioctl(
                    probe, get_interface_address, struct.pack("64s", name.encode())
                )
                if answer[20] != 127:
                    return socket.inet_ntoa(answer[20:24])
    return pytest.skip("this machine has only loopback addresses")


def test_protected_mode_lasts_only_while_there_is_no_password(start):
    server, source = start(), (own_outer_address(), 0)

    def first_word():
        with socket.create_connection(("127.0.0.1", server.port), 30, source) as outsider:
            outsider.sendall(b"PING\r\n")
            return outsider.recv(999).split()[0]

    admin = server.connect()
    assert first_word() == b"-DENIED"
    admin("CONFIG", "SET", "requirepass", "sesame")
    assert first_word() == b"-NOAUTH"
    admin("ACL", "SETUSER", "default", "nopass")
    assert first_word() == b"-DENIED"
    admin("CONFIG", "SET", "protected-mode", "no")
    assert first_word() == b"+PONG"
