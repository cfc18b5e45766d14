"""Token sessions that remember recently viewed items, with a clean-up that cannot race."""

from __future__ import annotations

import hashlib
import secrets
import sys

from redis import Redis

# One script checks and refreshes, so a late request never revives a session that has ended.
VISIT = """
local last_seen, user, viewed = KEYS[1], KEYS[2], KEYS[3]
local id, idle_ms, new_user, item, kept = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
if new_user ~= '' then redis.call('SET', user, new_user) end
if redis.call('PEXPIRE', user, idle_ms) == 0 then return false end
local time = redis.call('TIME')
redis.call('ZADD', last_seen, time[1] * 1e6 + time[2], id)
if item ~= '' then
    redis.call('LREM', viewed, 1, item)
    redis.call('LPUSH', viewed, item)
    redis.call('LTRIM', viewed, 0, kept - 1)
end
redis.call('PEXPIRE', viewed, idle_ms)
return redis.call('GET', user)
"""

# One script chooses and deletes, so a session cannot be used between the two.
CLEAN_UP = """
local last_seen, limit = KEYS[1], tonumber(ARGV[1])
for _, id in ipairs(redis.call('ZRANGE', last_seen, 0, 9)) do
    local user, viewed = 'session:user:' .. id, 'session:viewed:' .. id
    if redis.call('ZCARD', last_seen) > limit or redis.call('EXISTS', user) == 0 then
        redis.call('DEL', user, viewed)
        redis.call('ZREM', last_seen, id)
    end
end
"""

LAST_SEEN = "session:last-seen"
VIEWS_KEPT = 25


class Sessions:
    def __init__(self, redis: Redis[str], idle: float = 86400, limit: int = 1_000_000) -> None:
        self.redis, self.idle_ms, self.limit = redis, int(idle * 1000), limit
        self._visit = redis.register_script(VISIT)
        self._clean_up = redis.register_script(CLEAN_UP)

    def log_in(self, user: str) -> str:
        """Returns a new token. Each log-in also cleans up, so no background job is needed."""
        if not user:
            raise ValueError("a user needs a name")
        token = secrets.token_urlsafe(32)
        self._touch(token, new_user=user)
        self._clean_up([LAST_SEEN], [self.limit])
        return token

    def visit(self, token: str, item: str = "") -> str | None:
        """Keeps the session alive and returns its user, or None if it has ended."""
        return self._touch(token, item=item)

    def recently_viewed(self, token: str) -> list[str]:
        return self.redis.lrange(f"session:viewed:{digest(token)}", 0, -1)

    def log_out(self, token: str) -> None:
        id = digest(token)
        pipe = self.redis.pipeline()
        pipe.delete(f"session:user:{id}", f"session:viewed:{id}").zrem(LAST_SEEN, id).execute()

    def _touch(self, token: str, new_user: str = "", item: str = "") -> str | None:
        id = digest(token)
        keys = [LAST_SEEN, f"session:user:{id}", f"session:viewed:{id}"]
        user: str | None = self._visit(keys, [id, self.idle_ms, new_user, item, VIEWS_KEPT])
        return user


def digest(token: str) -> str:
    """Only this is stored, so a leaked backup signs nobody in."""
    return hashlib.sha256(token.encode()).hexdigest()


if __name__ == "__main__":
    sessions = Sessions(Redis.from_url(sys.argv[1], decode_responses=True))
    token = sessions.log_in("ann")
    for item in "kettle", "teapot", "kettle":
        sessions.visit(token, item)
    print(sessions.visit(token), "viewed", sessions.recently_viewed(token))
    sessions.log_out(token)
    print("after logging out:", sessions.visit(token))
