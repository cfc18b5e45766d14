from datetime import date, datetime, timedelta, timezone

import pytest

from active_coupons import ActiveCoupons
from latencies import Latencies
from trending import Trending
from view_counts import ViewCounts

DAY = date(2024, 3, 1)
NOON = datetime(2024, 3, 1, 12, tzinfo=timezone.utc)


def test_withdrawing_coupons_loses_no_other(redis):
    coupons, codes = ActiveCoupons(redis, "spring", capacity=64), [f"C{i}" for i in range(200)]
    for code in codes:
        coupons.issue(code)
    for code in codes[50:]:
        coupons.withdraw(code)
    assert all(map(coupons.may_be_active, codes[:50]))
    assert sum(map(coupons.may_be_active, codes[50:])) < 15


def test_a_full_coupon_filter_says_so(redis):
    redis.config_set("cf-expansion-factor", 0)
    coupons = ActiveCoupons(redis, "spring", capacity=4)
    with pytest.raises(OverflowError):
        for code in "abcde":
            coupons.issue(code)


def test_racing_views_all_count(redis, race):
    views = ViewCounts(redis)
    race(lambda n: views.record("/tea", DAY - timedelta(n % 2 * 3)), 20)
    assert [views.count("/tea", DAY, days) for days in (1, 3, 4)] == [60, 60, 120]
    assert views.count("/socks", DAY, 30) == 0
    assert all(redis.ttl(key) > 0 for key in redis.keys("*"))
    with pytest.raises(ValueError):
        views.count("/tea", DAY, 31)


def test_frequent_searches_stand_out(redis):
    trending = Trending(redis, places=2)
    for n in range(100):
        for search in [f"rare {n}", *["Tea "] * (n % 2), *["socks"] * (n % 5 == 0)]:
            trending.record(search, NOON)
    assert trending.top(NOON + timedelta(minutes=59)) == [("tea", 50), ("socks", 20)]
    assert trending.top(NOON + timedelta(hours=1)) == []


def test_percentiles_span_minutes_and_leave_nothing_behind(redis):
    latencies = Latencies(redis, "checkout")
    for n in range(200):
        latencies.record(n, NOON - timedelta(minutes=n // 100 * 7))
    assert latencies.percentile(100, NOON) == 99
    assert latencies.percentile(90, NOON, minutes=24 * 60) == pytest.approx(180, abs=2)
    assert latencies.percentile(50, NOON - timedelta(minutes=1), minutes=5) is None
    with pytest.raises(ValueError):
        latencies.record(float("nan"), NOON + timedelta(minutes=1))
    assert redis.dbsize() == 2
