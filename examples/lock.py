"""A lock with an owner token, a safe release, a renewing watchdog and a fencing number."""

from __future__ import annotations

import random
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from redis import Redis, RedisError

ACQUIRE = """
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) and redis.call('INCR', KEYS[2])
"""
RENEW = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2])"
RELEASE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])"


class LockLost(Exception):
    """The lock ran out during the work, so another owner may have worked at the same time."""


@dataclass
class Lease:
    fence: int  # Higher for each new owner. Have the guarded resource refuse a lower one.
    valid_until: float

    def is_held(self) -> bool:
        return time.monotonic() < self.valid_until


@contextmanager
def locked(redis: Redis[str], name: str, ttl: float = 10, wait: float = 10) -> Iterator[Lease]:
    """Holds the lock for as long as the block runs. A crash frees it within `ttl` seconds."""
    key, token, ttl_ms = f"lock:owner:{name}", secrets.token_hex(16), int(ttl * 1000)
    acquire, renew, release = map(redis.register_script, (ACQUIRE, RENEW, RELEASE))

    give_up = time.monotonic() + wait
    while True:
        asked = time.monotonic()  # The server's countdown cannot start before this.
        if fence := acquire([key, "lock:fence"], [token, ttl_ms]):
            break
        if asked >= give_up:
            raise TimeoutError(f"the lock {name!r} is taken")
        time.sleep(random.uniform(0.001, 0.02))
    lease, finished = Lease(fence, asked + ttl_ms / 1000), threading.Event()

    def watchdog() -> None:
        while not finished.wait(ttl / 3):
            asked = time.monotonic()
            with suppress(RedisError):  # Try again. Meanwhile the lease runs down by itself.
                if not renew([key], [token, ttl_ms]):
                    lease.valid_until = 0
                    return
                lease.valid_until = asked + ttl_ms / 1000

    thread = threading.Thread(target=watchdog, daemon=True)
    thread.start()
    try:
        yield lease
    finally:
        finished.set()
        thread.join()
        lease.valid_until = 0
        released = release([key], [token])
    if not released:
        raise LockLost(name)


if __name__ == "__main__":
    redis = Redis.from_url(sys.argv[1], decode_responses=True, socket_timeout=5)
    with locked(redis, "report") as lease:
        print("held:", lease.is_held(), "with fence", lease.fence)
        try:
            with locked(redis, "report", wait=0):
                print("a second owner got in")
        except TimeoutError as error:
            print(error)
