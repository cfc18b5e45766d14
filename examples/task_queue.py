"""A reliable task queue on a stream: a task stays until a worker says that it is done."""

from __future__ import annotations

import sys
from queue import Full
from typing import NamedTuple

from redis import Redis

# All workers read under one consumer name, so none has to be removed when a worker dies.
CREATE = """
local tasks = KEYS[1]
if redis.call('EXISTS', tasks) == 0 then
    redis.call('XGROUP', 'CREATE', tasks, 'workers', 0, 'MKSTREAM')
end
"""

PUT = f"""{CREATE}
if redis.call('XLEN', tasks) >= tonumber(ARGV[2]) then return false end
return redis.call('XADD', tasks, '*', 'payload', ARGV[1])
"""

# Takes over a task whose worker has gone quiet, and sets aside those that have failed too often.
RECLAIM = f"""{CREATE}
local failed, timeout_ms, max_attempts, limit = KEYS[2], ARGV[1], tonumber(ARGV[2]), ARGV[3]
local stalled = redis.call('XPENDING', tasks, 'workers', 'IDLE', timeout_ms, '-', '+', 10)
for _, pending in ipairs(stalled) do
    local id, attempts = pending[1], pending[4]
    local payload = redis.call('XCLAIM', tasks, 'workers', 'any', 0, id)[1][2][2]
    if attempts < max_attempts then return {{id, payload, attempts + 1}} end
    redis.call('LPUSH', failed, payload)
    redis.call('LTRIM', failed, 0, limit - 1)
    redis.call('XACK', tasks, 'workers', id)
    redis.call('XDEL', tasks, id)
end
"""


class Task(NamedTuple):
    id: str
    payload: str
    attempt: int


class TaskQueue:
    def __init__(
        self,
        redis: Redis[str],
        name: str,
        timeout: float = 60,
        max_attempts: int = 5,
        limit: int = 100_000,
    ) -> None:
        self.redis, self.timeout_ms = redis, int(timeout * 1000)
        self.max_attempts, self.limit = max_attempts, limit
        self.key, self.failed_key = f"queue:tasks:{name}", f"queue:failed:{name}"
        self._put = redis.register_script(PUT)
        self._reclaim = redis.register_script(RECLAIM)

    def put(self, payload: str) -> str:
        id: str | None = self._put([self.key], [payload, self.limit])
        if id is None:
            raise Full(f"{self.limit} tasks are unfinished")
        return id

    def take(self, wait: float = 1) -> Task | None:
        """Workers call this in a loop. A task not done within `timeout` is given out again."""
        arguments = [self.timeout_ms, self.max_attempts, self.limit]
        if stalled := self._reclaim([self.key, self.failed_key], arguments):
            return Task(*stalled)
        block_ms = int(wait * 1000) or None  # To the server, 0 means for ever.
        streams = self.redis.xreadgroup("workers", "any", {self.key: ">"}, count=1, block=block_ms)
        if not streams:
            return None
        [(_, [(id, fields)])] = streams
        return Task(id, fields["payload"], attempt=1)

    def done(self, task: Task) -> None:
        self.redis.pipeline().xack(self.key, "workers", task.id).xdel(self.key, task.id).execute()

    def failed(self, count: int = 100) -> list[str]:
        """The payloads that used up their attempts, latest first."""
        return self.redis.lrange(self.failed_key, 0, count - 1) if count > 0 else []


if __name__ == "__main__":
    mail = TaskQueue(Redis.from_url(sys.argv[1], decode_responses=True), "mail", timeout=0)
    mail.put("welcome ann")
    mail.take()  # This worker crashes.
    if task := mail.take():
        print(task.payload, "on attempt", task.attempt)
        mail.done(task)
