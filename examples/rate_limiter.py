"""An exact sliding-window rate limiter: no span of `window` seconds admits more than `limit`."""

from __future__ import annotations

import sys
from urllib.parse import quote

from redis import Redis

# The list holds the times of the last `limit` admissions, by the server's clock. There is room
# when the oldest of them has left the window. Refusals are not recorded, and so cost no memory.
ATTEMPT = """
local log, limit, window_ms = KEYS[1], ARGV[1], ARGV[2]
local time = redis.call('TIME')
local now_us = time[1] * 1e6 + time[2]
local oldest = redis.call('LINDEX', log, limit - 1)
local wait_us = oldest and oldest + window_ms * 1000 - now_us or 0
if wait_us > 0 then return wait_us end
redis.call('LPUSH', log, now_us)
redis.call('LTRIM', log, 0, limit - 1)
redis.call('PEXPIREAT', log, math.ceil(now_us / 1000) + window_ms)
return 0
"""


class RateLimiter:
    def __init__(self, redis: Redis[str], name: str, limit: int, window: float) -> None:
        if limit < 1 or window < 0.001:
            raise ValueError("the limit must be at least 1, and the window a millisecond")
        self.prefix = f"rate:{quote(name)}:"  # Quoting leaves no colon in the name.
        self.limit, self.window_ms = limit, round(window * 1000)
        self._attempt = redis.register_script(ATTEMPT)

    def retry_after(self, caller: str) -> float:
        """Admits and counts the call and returns 0, or else returns the seconds to wait."""
        wait_us: int = self._attempt([self.prefix + caller], [self.limit, self.window_ms])
        return wait_us / 1e6


if __name__ == "__main__":
    redis = Redis.from_url(sys.argv[1], decode_responses=True)
    log_ins = RateLimiter(redis, "log-in", limit=2, window=60)
    for _ in range(3):
        print("refused" if log_ins.retry_after("ann") else "admitted")
