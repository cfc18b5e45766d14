"""The last N events, in a ring that the server can search without sending it all."""

from __future__ import annotations

import sys
from typing import Any

from redis import Redis


class RecentEvents:
    """If `size` changes between runs, the next event resizes the ring and keeps the newest."""

    def __init__(self, redis: Redis[str], name: str, size: int = 10_000) -> None:
        self.redis, self.key, self.size = redis, f"events:{name}", size

    def add(self, event: str, *more: str) -> None:
        self.redis.execute_command("ARRING", self.key, self.size, event, *more)

    def last(self, count: int) -> list[str]:
        """Oldest first."""
        return list(self.redis.execute_command("ARLASTITEMS", self.key, count))

    def search(self, pattern: str) -> list[str]:
        """The events that match a regular expression in any letter case, newest first."""
        pipe: Any = self.redis.pipeline()  # So that the cursor and the matches agree.
        pipe.execute_command("ARNEXT", self.key)
        pipe.execute_command("ARGREP", self.key, "+", "-", "RE", pattern, "NOCASE", "WITHVALUES")
        cursor, matches = pipe.execute()
        # The ring wraps around, so those before the cursor are newer than those after it.
        newer = [event for index, event in matches if index < cursor]
        return newer + [event for index, event in matches if index >= cursor]


if __name__ == "__main__":
    events = RecentEvents(Redis.from_url(sys.argv[1], decode_responses=True), "server", size=3)
    events.add("disk mounted", "disk full", "retrying", "Disk freed")
    print(events.last(10))
    print(events.search("^disk"))
