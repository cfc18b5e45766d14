"""The requests that clients make. Each is a Call to record, its commands, and a function that
notes the last command's reply in that Call."""

from collections.abc import Callable
from typing import NamedTuple

from chaos.history import TOKEN_SIZE, Call, pops_of, scene_of, tokens_in

LONGEST_POP = 0.05  # Seconds.


class Request(NamedTuple):
    call: Call
    commands: list
    take: Callable


def call_of(key, *commands, **fields):
    text = "; ".join(" ".join(map(str, words)) for words in commands)
    return Call(scene=scene_of(key), text=text, **fields), list(commands)


def append(key, token):
    def take(length):
        call.places[key] = length // TOKEN_SIZE - 1

    call, commands = call_of(key, ("APPEND", key, token), appends={key: token.strip()})
    return Request(call, commands, take)


def read(key):
    def take(value):
        call.reads[key] = tokens_in(value)

    call, commands = call_of(key, ("GET", key))
    return Request(call, commands, take)


def lock(key, token):
    def take(holder):
        call.reads[key] = tokens_in(holder)
        if holder:
            call.appends.clear()

    call, commands = call_of(key, ("SET", key, token, "NX", "GET"), appends={key: token.strip()})
    return Request(call, commands, take)


def push(key, token):
    call, commands = call_of(key, ("RPUSH", key, token), appends={key: token.strip()})
    return Request(call, commands, lambda length: None)


def pop(key):
    """BLPOP would leave no trace of what a pop with an unknown outcome took."""

    def take(token):
        if token:
            call.appends[pops_of(key)] = token.decode().strip()

    words = "BLMOVE", key, pops_of(key), "LEFT", "RIGHT", LONGEST_POP
    call, commands = call_of(key, words, pops=key)
    return Request(call, commands, take)


def transaction(*parts):
    """Of reads, and then appends."""

    def take(replies):
        for part, reply in zip(parts, replies, strict=True):
            part.take(reply)
            call.reads |= part.call.reads
            call.places |= part.call.places

    inner = [words for part in parts for words in part.commands]
    appends = {key: token for part in parts for key, token in part.call.appends.items()}
    call, commands = call_of(parts[0].call.scene, ("MULTI",), *inner, ("EXEC",), appends=appends)
    return Request(call, commands, take)
