"""A queue of tasks that become due later. A task stays until it is done or cancelled."""

from __future__ import annotations

import secrets
import sys
import time
from queue import Full
from typing import NamedTuple

from redis import Redis

PRELUDE = """
local due, payloads, attempts, failed = unpack(KEYS)
local time = redis.call('TIME')
local now_us = time[1] * 1e6 + time[2]
local function remove(id)
    redis.call('HDEL', payloads, id)
    redis.call('HDEL', attempts, id)
    return redis.call('ZREM', due, id)
end
"""

PUT = f"""{PRELUDE}
local id, payload, delay_us, limit = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
if redis.call('ZCARD', due) >= limit then return false end
redis.call('HSET', payloads, id, payload)
return redis.call('ZADD', due, now_us + delay_us, id)
"""

# Taking a task only postpones it, so it comes back by itself if its worker dies.
TAKE = f"""{PRELUDE}
local timeout_us, max_attempts, limit = ARGV[1], tonumber(ARGV[2]), ARGV[3]
for _, id in ipairs(redis.call('ZRANGEBYSCORE', due, '-inf', now_us, 'LIMIT', 0, 10)) do
    local payload = redis.call('HGET', payloads, id)
    local attempt = redis.call('HINCRBY', attempts, id, 1)
    if attempt <= max_attempts then
        redis.call('ZADD', due, now_us + timeout_us, id)
        return {{id, payload, attempt}}
    end
    redis.call('LPUSH', failed, payload)
    redis.call('LTRIM', failed, 0, limit - 1)
    remove(id)
end
"""

REMOVE = f"{PRELUDE} return remove(ARGV[1])"


class Task(NamedTuple):
    id: str
    payload: str
    attempt: int


class DelayedQueue:
    def __init__(
        self,
        redis: Redis[str],
        name: str,
        timeout: float = 60,
        max_attempts: int = 5,
        limit: int = 100_000,
    ) -> None:
        self.redis, self.timeout_us = redis, int(timeout * 1e6)
        self.max_attempts, self.limit = max_attempts, limit
        self.keys = [f"delayed:{part}:{name}" for part in ("due", "payloads", "attempts", "failed")]
        self._put, self._take, self._remove = map(redis.register_script, (PUT, TAKE, REMOVE))

    def put(self, payload: str, delay: float) -> str:
        id = secrets.token_hex(16)
        if not self._put(self.keys, [id, payload, int(delay * 1e6), self.limit]):
            raise Full(f"{self.limit} tasks are unfinished")
        return id

    def take(self) -> Task | None:
        """Workers poll this. A task not removed within `timeout` is given out again."""
        task = self._take(self.keys, [self.timeout_us, self.max_attempts, self.limit])
        return Task(*task) if task else None

    def remove(self, id: str) -> bool:
        """Finishes a task or cancels it, and says whether it was still there."""
        return bool(self._remove(self.keys, [id]))

    def failed(self, count: int = 100) -> list[str]:
        """The payloads that used up their attempts, latest first."""
        return self.redis.lrange(self.keys[-1], 0, count - 1) if count > 0 else []


if __name__ == "__main__":
    reminders = DelayedQueue(Redis.from_url(sys.argv[1], decode_responses=True), "reminders")
    later = reminders.put("water the plants", delay=3600)
    reminders.put("the tea is ready", delay=0.1)
    while not (task := reminders.take()):
        time.sleep(0.05)
    print(task.payload)
    reminders.remove(task.id)
    print("cancelled the other:", reminders.remove(later))
