from collections import Counter
from uuid import uuid4

import pytest

from carts import MAX_LINES, MAX_QUANTITY, Cart
from page_cache import PageCache
from row_cache import RowCache
from sessions import Sessions
from support.server import in_parallel, wait_until


def test_a_session_keeps_its_latest_views_and_not_its_token(redis):
    sessions = Sessions(redis)
    token = sessions.log_in("安")
    for item in [*range(30), 20]:
        assert sessions.visit(token, str(item)) == "安"
    expected = [20, *range(29, 20, -1), *range(19, 4, -1)]
    assert sessions.recently_viewed(token) == [str(item) for item in expected]
    assert token not in str(redis.keys())
    sessions.log_out(token)
    assert sessions.visit(token, "kettle") is None
    assert redis.keys() == []


def test_clean_up_takes_the_least_recently_used_session(redis):
    sessions = Sessions(redis, limit=2)
    ann, bo = sessions.log_in("ann"), sessions.log_in("bo")
    sessions.visit(bo, "kettle")
    sessions.visit(ann)
    cy = sessions.log_in("cy")
    assert [sessions.visit(token) for token in (ann, bo, cy)] == ["ann", None, "cy"]
    assert sessions.recently_viewed(bo) == []


def test_idle_sessions_leave_nothing_behind(redis):
    brief = Sessions(redis, idle=0.05)
    token = brief.log_in("ann")
    brief.visit(token, "kettle")
    wait_until(lambda: not redis.keys("session:[uv]*"))
    assert brief.visit(token) is None
    Sessions(redis).log_in("bo")
    assert redis.zcard("session:last-seen") == 1


def test_race_of_visits_with_clean_up(redis, race):
    sessions, tokens = Sessions(redis, limit=3), []

    def browse(_):
        tokens.append(sessions.log_in("ann"))
        for token in tokens[-4:]:
            sessions.visit(token, "kettle")

    race(browse, 25)
    listed = set(redis.zrange("session:last-seen", 0, -1))
    assert len(listed) == 3
    assert {key.split(":")[2] for key in redis.keys("session:user:*")} == listed
    assert {key.split(":")[2] for key in redis.keys("session:viewed:*")} <= listed


def test_a_cart_is_bounded(redis):
    cart = Cart(redis, "ann")
    assert cart.add("ghost", -1) == 0
    for item in range(MAX_LINES):
        cart.add(str(item))
    for item, change in ("one more", 1), ("0", MAX_QUANTITY):
        with pytest.raises(ValueError, match="a cart holds"):
            cart.add(item, change)
    assert cart.add("0", MAX_QUANTITY - 1) == MAX_QUANTITY
    assert cart.add("1", -5) == 0
    assert len(cart.items()) == MAX_LINES - 1
    assert redis.ttl(cart.key) > 0


def test_a_repeated_check_out_gives_the_same_order(redis):
    cart, order = Cart(redis, "ann"), uuid4()
    cart.add("kettle")
    assert cart.check_out(order) == {"kettle": 1}
    cart.add("teapot")
    assert cart.check_out(order) == {"kettle": 1}
    assert cart.items() == {"teapot": 1}


def test_race_of_adding_with_check_out(redis, race):
    cart = Cart(redis, "ann")
    orders = race(lambda _: cart.add("cup") and cart.check_out(uuid4()), 40)
    assert sum(map(Counter, orders), Counter(cart.items())) == {"cup": len(orders)}


def test_only_the_most_viewed_pages_are_cached(redis):
    cache, rendered = PageCache(redis, top=2), Counter()

    def render(item):
        rendered[item] += 1
        return ""

    for crawled in range(100):
        assert cache.get("hit", render) == cache.get(f"rare {crawled}", render) == ""
        assert len(redis.keys("page:item:*")) <= 2
    assert rendered["hit"] == 1
    assert redis.zcard("page:views") == 20
    assert redis.ttl("page:item:hit") > 0


def test_a_new_favourite_overtakes_a_fading_one(redis):
    cache = PageCache(redis, top=1)
    for _ in range(8):
        cache.get("old", str.upper)
    redis.delete("page:halved")  # As its deadline would.
    for _ in range(5):
        cache.get("new", str.upper)
    assert [cache.get(item, str.title) for item in ("new", "old")] == ["NEW", "Old"]


def test_race_of_rendering_with_invalidation(redis):
    cache = PageCache(redis)

    def render_slowly(item):
        cache.invalidate(item)
        assert cache.get(item, lambda _: "new price") == "new price"
        return "old price"

    assert cache.get("kettle", render_slowly) == "old price"
    assert cache.get("kettle", pytest.fail) == "new price"


def test_rows_are_refreshed_when_due(redis):
    cache, database = RowCache(redis), {"a": {"stock": 1}}
    cache.schedule("a", every=3600)
    assert [cache.refresh_next(database.get) for _ in range(2)] == [True, False]
    assert cache.get("a") == {"stock": 1}
    assert 0 < redis.ttl("row:value:a") <= 3 * 3600
    cache.schedule("a", every=3600)
    assert cache.refresh_next({}.get)
    assert cache.get("a") is None
    cache.schedule("a", every=0.01)
    for _ in range(2):
        wait_until(lambda: cache.refresh_next(database.get))


def test_race_of_workers_for_due_rows(redis):
    cache, loaded = RowCache(redis), []
    for row in range(100):
        cache.schedule(str(row), every=3600)

    def work():
        while cache.refresh_next(loaded.append):
            pass

    in_parallel(*[work] * 6)
    assert sorted(map(int, loaded)) == list(range(100))


def test_race_of_a_slow_load_with_a_later_one(redis):
    cache = RowCache(redis)

    def load_slowly(row):
        redis.zadd("row:due", {row: 0})  # As an hour's wait would.
        assert cache.refresh_next(lambda _: {"age": "new"})
        return {"age": "old"}

    cache.schedule("a", every=3600)
    cache.refresh_next(load_slowly)
    assert cache.get("a") == {"age": "new"}


def test_race_of_a_slow_load_with_unscheduling(redis):
    cache = RowCache(redis)
    cache.schedule("a", every=3600)
    cache.refresh_next(lambda row: cache.unschedule(row) or {"age": "old"})
    assert redis.keys() == ["row:versions"]
