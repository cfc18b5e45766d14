"""Percentiles of response times over any run of minutes, on a t-digest for each minute."""

from __future__ import annotations

import sys
from datetime import datetime, timedelta, timezone

from redis import Redis

MINUTES_KEPT = 24 * 60

RECORD = """
if redis.call('EXISTS', KEYS[1]) == 0 then
    redis.call('TDIGEST.CREATE', KEYS[1])
    redis.call('EXPIRE', KEYS[1], ARGV[2])
end
redis.call('TDIGEST.ADD', KEYS[1], ARGV[1])
"""

# Percentiles cannot be averaged, but digests can be merged. The first key is for their sum.
PERCENTILE = """
local minutes = {}
for i = 2, #KEYS do
    if redis.call('EXISTS', KEYS[i]) == 1 then minutes[#minutes + 1] = KEYS[i] end
end
if #minutes == 0 then return false end
redis.call('TDIGEST.MERGE', KEYS[1], #minutes, unpack(minutes))
local value = redis.call('TDIGEST.QUANTILE', KEYS[1], ARGV[1])[1]
redis.call('DEL', KEYS[1])
return value
"""


class Latencies:
    def __init__(self, redis: Redis[str], service: str) -> None:
        self.service = service
        self._record, self._percentile = map(redis.register_script, (RECORD, PERCENTILE))

    def record(self, seconds: float, when: datetime) -> None:
        if not 0 <= seconds < float("inf"):
            raise ValueError("a response time must be finite, and not negative")
        self._record([self.key_of(when)], [seconds, 60 * MINUTES_KEPT])

    def percentile(self, percent: float, until: datetime, minutes: int = 1) -> float | None:
        """None if nothing was recorded. The estimate is best near 0 and 100."""
        if not (0 <= percent <= 100 and 1 <= minutes <= MINUTES_KEPT):
            raise ValueError(f"a percentile is from 0 to 100, over 1 to {MINUTES_KEPT} minutes")
        keys = [self.key_of(until - timedelta(minutes=back)) for back in range(minutes)]
        value = self._percentile([f"latencies:sum:{self.service}", *keys], [percent / 100])
        return None if value is None else float(value)

    def key_of(self, when: datetime) -> str:
        return f"latencies:{when.astimezone(timezone.utc):%Y-%m-%dT%H%M}:{self.service}"


if __name__ == "__main__":
    latencies = Latencies(Redis.from_url(sys.argv[1], decode_responses=True), "checkout")
    now = datetime.now(timezone.utc)
    for minutes_ago, seconds in (0, 0.02), (0, 0.03), (1, 0.04), (2, 0.05), (2, 1.5):
        latencies.record(seconds, now - timedelta(minutes=minutes_ago))
    print("median:", latencies.percentile(50, now, minutes=5))
    print("p99:", latencies.percentile(99, now, minutes=5))
