import pytest

from metrics import DAY, HOUR, MINUTE, Metric, Point


def test_means_outlive_their_readings(redis):
    load = Metric(redis, "load")
    for time, value in (0, 1), (30, 3), (60, 8), (2 * DAY, 5):
        load.record("a", value, time)
    assert load.history("a", 0, 3 * DAY) == [Point(2 * DAY, 5)]
    assert load.history("a", 0, 3 * DAY, MINUTE) == [(0, 2), (60, 8), (2 * DAY, 5)]
    assert load.history("a", 0, DAY, HOUR) == [(0, 4)]
    with pytest.raises(ValueError, match="step"):
        load.history("a", 0, DAY, 7)


def test_a_late_reading_corrects_its_minute(redis):
    load = Metric(redis, "load")
    for time, value in (0, 1), (120, 9), (10, 2):
        load.record("a", value, time)
    assert load.history("a", 0, 60, MINUTE) == [(0, 1.5)]


def test_any_names_stay_apart(redis):
    sources = ["", "a,b", "(a)", "a"]
    for number, source in enumerate(sources):
        Metric(redis, "load").record(source, number, 0)
    Metric(redis, "load:0").record("a", 100)
    load = Metric(redis, "load")
    assert [load.history(source, 0, 1)[0].value for source in sources] == [0, 1, 2, 3]
    assert load.across_sources("sum", 0, 2e9, HOUR) == [(0, 6)]
    assert load.history("absent", 0, 1) == []


def test_racing_first_readings_all_count(redis, race):
    load, times = Metric(redis, "load"), iter(range(60))
    race(lambda _: load.record("a", time := next(times), time), 10)
    assert load.history("a", 0, 0, MINUTE) == [(0, 29.5)]
