"""Metrics with downsampling: every reading for a day, and minutes and hours for much longer."""

from __future__ import annotations

import sys
from typing import NamedTuple

from redis import Redis

MINUTE, HOUR, DAY = 60, 3600, 86400

# How long each resolution is kept. Zero stands for the readings themselves.
KEPT = {0: DAY, MINUTE: 30 * DAY, HOUR: 730 * DAY}

# A new series gets its rules along with its first reading, so that they miss none.
RECORD = """
local name, source, time, value = unpack(ARGV, 1, 4)
if redis.call('EXISTS', KEYS[1]) == 0 then
    for i, key in ipairs(KEYS) do
        local step, kept = ARGV[3 + 2 * i], ARGV[4 + 2 * i]
        if redis.call('EXISTS', key) == 0 then
            redis.call('TS.CREATE', key, 'RETENTION', kept, 'DUPLICATE_POLICY', 'LAST',
                'LABELS', 'metric', name, 'source', source, 'step', step)
        end
        if i > 1 then redis.call('TS.CREATERULE', KEYS[1], key, 'AGGREGATION', 'avg', step) end
    end
end
redis.call('TS.ADD', KEYS[1], time, value)
"""


class Point(NamedTuple):
    time: float
    value: float


def label(text: str) -> str:
    """A label's value cannot be empty, or hold the signs of a filter's list. Hex is always safe."""
    return "x" + text.encode().hex()


class Metric:
    """One quantity, such as a temperature, as several sources report it."""

    def __init__(self, redis: Redis[str], name: str) -> None:
        self.redis, self.name = redis, label(name)
        self._record = redis.register_script(RECORD)

    def record(self, source: str, value: float, time: float | None = None) -> None:
        """A reading may be up to a day late, and its minute and its hour are then corrected."""
        keys = [self._key(source, step) for step in KEPT]
        tiers = [1000 * seconds for tier in KEPT.items() for seconds in tier]
        when = "*" if time is None else round(time * 1000)
        self._record(keys, [self.name, label(source), when, value, *tiers])

    def history(self, source: str, start: float, end: float, step: int = 0) -> list[Point]:
        """A source's readings, or their means for each MINUTE or HOUR, the unfinished one too."""
        return self._points(start, end, step, "avg", f"source={label(source)}")

    def across_sources(self, reducer: str, start: float, end: float, step: int) -> list[Point]:
        """The min, max, avg or sum of all the sources' means, for each MINUTE or HOUR."""
        return self._points(start, end, step, reducer)

    def _key(self, source: str, step: int) -> str:
        return f"metric:{self.name}:{step}:{source}"

    def _points(self, start: float, end: float, step: int, reducer: str, *more: str) -> list[Point]:
        if step not in KEPT:
            raise ValueError(f"the step must be one of {list(KEPT)}")
        span = round(start * 1000), round(end * 1000)
        filters = f"metric={self.name}", f"step={step * 1000}", *more
        groups = self.redis.execute_command(
            "ts.mrange", *span, "LATEST", "FILTER", *filters, "GROUPBY", "metric", "REDUCE", reducer
        )
        return [Point(ms / 1000, float(value)) for _, _, rows in groups for ms, value in rows]


if __name__ == "__main__":
    heat = Metric(Redis.from_url(sys.argv[1], decode_responses=True), "temperature")
    for second, kitchen, cellar in (0, 20, 11), (30, 22, 12), (60, 25, 12), (90, 24, 30):
        heat.record("kitchen", kitchen, second)
        heat.record("cellar", cellar, second)
    print("kitchen:", [point.value for point in heat.history("kitchen", 0, HOUR, MINUTE)])
    print("coldest:", [point.value for point in heat.across_sources("min", 0, HOUR, MINUTE)])
