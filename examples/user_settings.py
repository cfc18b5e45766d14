"""Each user's settings as one JSON document, which many devices change a part at a time."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

from redis import Redis

EMPTY = '{"revision":0,"values":{},"recent":[]}'
MAX_RECENT = 10


def path_to(names: tuple[str, ...]) -> str:
    """Quotes each name, so that a dot or a star in one is not taken for syntax."""
    quoted = (name.replace("\\", "\\\\").replace('"', '\\"') for name in names)
    return "$.values" + "".join(f'["{name}"]' for name in quoted)


class Settings:
    def __init__(self, redis: Redis[str], user: str) -> None:
        self.redis, self.key = redis, f"settings:{user}"

    def change(self, patch: dict[str, Any]) -> int:
        """Sets only what the patch names, at any depth, and returns the new revision.
        A None deletes. Changes to different settings never undo each other."""
        return self._write(("JSON.MERGE", "$.values", json.dumps(patch, allow_nan=False)))

    def note_opened(self, title: str) -> int:
        return self._write(
            ("JSON.ARRINSERT", "$.recent", 0, json.dumps(title)),
            ("JSON.ARRTRIM", "$.recent", 0, MAX_RECENT - 1),
        )

    def get(self, *names: str, default: Any = None) -> Any:
        """Fetches one setting or one group, and none of the others."""
        return self._read(path_to(names), default)

    def recent(self) -> list[str]:
        return list(self._read("$.recent", []))

    def _read(self, path: str, default: Any) -> Any:
        matches = self.redis.json().get(self.key, path)
        return matches[0] if matches else default

    def _write(self, *commands: tuple[str | int, ...]) -> int:
        with self.redis.pipeline() as transaction:
            queue: Callable[..., object] = transaction.execute_command
            queue("JSON.SET", self.key, "$", EMPTY, "NX")
            for name, *arguments in commands:
                queue(name, self.key, *arguments)
            queue("JSON.NUMINCRBY", self.key, ".revision", 1)
            return int(transaction.execute()[-1])


if __name__ == "__main__":
    settings = Settings(Redis.from_url(sys.argv[1], decode_responses=True), "ann")
    settings.change({"theme": "dark", "alerts": {"mail": True, "push": True}})
    revision = settings.change({"theme": None, "alerts": {"push": False}})
    print(f"revision {revision}:", settings.get())
