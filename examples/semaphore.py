"""A fair semaphore: a limited number of holders, admitted in the order in which they came."""

from __future__ import annotations

import secrets
import sys
import time

from redis import Redis

# Holders and waiters stand in one line, and its first places are the holders. The order comes
# from tickets and the deadlines from the server, so no client's clock can push it forward.
PLACE = """
local line, deadlines, token, ttl_ms, may_join = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
local function highest(key) return redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] or 0 end
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now_ms)) do
    redis.call('ZREM', line, gone)
    redis.call('ZREM', deadlines, gone)
end
if may_join == '1' then redis.call('ZADD', line, 'NX', highest(line) + 1, token) end
local place = redis.call('ZRANK', line, token)
if place then
    redis.call('ZADD', deadlines, now_ms + ttl_ms, token)
    for _, key in ipairs(KEYS) do redis.call('PEXPIREAT', key, highest(deadlines) + 0) end
end
return place
"""


class Semaphore:
    def __init__(self, redis: Redis[str], name: str, limit: int, ttl: float = 10) -> None:
        if limit < 1 or ttl < 0.1:
            raise ValueError("the limit must be at least 1, and the ttl at least 0.1 seconds")
        self.redis, self.name, self.limit, self.ttl_ms = redis, name, limit, int(ttl * 1000)
        self.keys = [f"semaphore:line:{name}", f"semaphore:deadlines:{name}"]
        self._place = redis.register_script(PLACE)

    def acquire(self, wait: float = 10) -> str:
        """Returns a token, to be renewed or released within `ttl` seconds."""
        token, give_up = secrets.token_hex(16), time.monotonic() + wait
        while self._place(self.keys, [token, self.ttl_ms, 1]) >= self.limit:
            if time.monotonic() >= give_up:
                self.release(token)
                raise TimeoutError(f"the semaphore {self.name!r} is full")
            time.sleep(0.01)
        return token

    def renew(self, token: str) -> bool:
        """False means that the place ran out and may be someone else's: stop working."""
        return self._place(self.keys, [token, self.ttl_ms, 0]) is not None

    def release(self, token: str) -> None:
        self.redis.pipeline().zrem(self.keys[0], token).zrem(self.keys[1], token).execute()


if __name__ == "__main__":
    printers = Semaphore(Redis.from_url(sys.argv[1], decode_responses=True), "printers", limit=2)
    tokens = [printers.acquire(), printers.acquire()]
    try:
        printers.acquire(wait=0)
    except TimeoutError as error:
        print(error)
    for token in tokens:
        printers.release(token)
