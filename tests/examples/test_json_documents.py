from itertools import count

from user_settings import MAX_RECENT, Settings


def test_concurrent_changes_keep_each_other(redis, race):
    settings, numbers = Settings(redis, "ann"), count()
    revisions = race(lambda _: settings.change({"group": {f"n{next(numbers)}": True}}), 20)
    assert sorted(revisions) == list(range(1, 121))
    assert settings.get("group") == {f"n{i}": True for i in range(120)}


def test_names_are_not_syntax(redis):
    settings = Settings(redis, "ann")
    names = ["a.b", "*", 'say "é"', "back\\slash", "line\nbreak"]
    settings.change({name: {"size": len(name)} for name in names})
    assert [settings.get(name, "size") for name in names] == [len(name) for name in names]
    settings.change({"*": None})
    assert settings.get("*", default="unset") == "unset"


def test_recent_titles_are_capped(redis):
    settings = Settings(redis, "ann")
    assert (settings.recent(), settings.get()) == ([], None)
    for number in range(15):
        settings.note_opened(f"page {number}")
    assert settings.recent() == [f"page {14 - i}" for i in range(MAX_RECENT)]
