"""Redlock: a lock on a majority of independent servers, which outlives the loss of the rest."""

from __future__ import annotations

import random
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from redis import Redis, RedisError

RELEASE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])"
CLOCK_DRIFT = 0.01


class Redlock:
    def __init__(self, urls: Sequence[str], timeout: float = 0.2) -> None:
        """A server that hangs costs `timeout` seconds, so keep that far below any `ttl`."""
        if len(set(urls)) < 3:
            raise ValueError("Redlock needs at least three servers, and usually has five")
        self.servers = [
            Redis.from_url(url, socket_timeout=timeout, socket_connect_timeout=timeout)
            for url in set(urls)
        ]

    @contextmanager
    def locked(self, name: str, ttl: float = 30, wait: float = 10) -> Iterator[float]:
        """Gives the time.monotonic() by which the work must be over. There is no renewal."""
        key, give_up = f"redlock:{name}", time.monotonic() + wait
        while True:
            token, asked = secrets.token_hex(16), time.monotonic()
            valid_until = asked + ttl * (1 - CLOCK_DRIFT) - 0.002
            try:
                votes = sum(self._vote(server, key, token, ttl) for server in self.servers)
                if votes > len(self.servers) // 2 and time.monotonic() < valid_until:
                    yield valid_until
                    return
            finally:
                self._release(key, token)
            if time.monotonic() >= give_up:
                raise TimeoutError(f"no timely majority for {name!r}: {votes} servers agreed")
            time.sleep(random.uniform(0.001, 0.05))  # So that rivals stop splitting the vote.

    @staticmethod
    def _vote(server: Redis[bytes], key: str, token: str, ttl: float) -> bool:
        try:
            return bool(server.set(key, token, nx=True, px=int(ttl * 1000)))
        except RedisError:
            return False

    def _release(self, key: str, token: str) -> None:
        for server in self.servers:  # All of them: one that timed out may still have agreed.
            with suppress(RedisError):
                server.register_script(RELEASE)([key], [token])


if __name__ == "__main__":
    redlock = Redlock(sys.argv[1:])
    with redlock.locked("report") as valid_until:
        print("held:", time.monotonic() < valid_until)
        try:
            with redlock.locked("report", wait=0):
                print("a second owner got in")
        except TimeoutError as error:
            print(error)
