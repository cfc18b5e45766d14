"""Django's cache and sessions, kept by django-redis."""

import json
import os

from django.conf import settings
from django.contrib.sessions.backends.cache import SessionStore
from django.core.cache import cache

settings.configure(
    SECRET_KEY="only for this test",
    CACHES={
        "default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": os.environ["REDIS_URL"]}
    },
)

cache.set_many({"page:1": {"title": "朱砂"}, "page:2": [1.5, None], "hits": 1}, timeout=1000)
report = {
    "pages": cache.get_many(["page:1", "page:2", "page:3"]),
    "added": [cache.add("hits", 0), cache.add("misses", 0)],
    "hits": cache.incr("hits", 41),
    "expires": 0 < cache.ttl("hits") <= 1000,
    "persisted": [cache.persist("hits"), cache.ttl("hits")],
    "deleted": cache.delete_pattern("page:*"),
    "keys": sorted(cache.keys("*")),
}

with cache.lock("rebuild", timeout=1000):
    report["locked twice"] = cache.lock("rebuild").acquire(blocking=False)

session = SessionStore()
session["cart"] = ["tea"]
session.save()
report["cart"] = SessionStore(session.session_key)["cart"]

cache.clear()
report["cleared"] = cache.keys("*")
print(json.dumps(report))
