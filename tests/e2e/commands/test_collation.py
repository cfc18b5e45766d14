"""locale-collate, which orders text for SORT ALPHA and for scripts."""

import subprocess

import pytest

BY_BYTES, BY_LOCALE = [b"A", b"B", b"a", b"b"], [b"a", b"A", b"b", b"B"]
SORTING = "table.sort(ARGV) return ARGV"


@pytest.fixture
def locales(tmp_path):
    """An environment with a locale named "mixed", which needs none to be installed."""
    codes = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    order = "".join(f"<U{ord(letter):04X}>\n" for letter in BY_LOCALE)
    (tmp_path / "map").write_text(f"<code_set_name> ASCII\nCHARMAP\n{codes}END CHARMAP\n")
    (tmp_path / "source").write_text(
        f"LC_COLLATE\norder_start forward\n{order}UNDEFINED\norder_end\nEND LC_COLLATE\n"
    )
    command = ["localedef", "-c", "-f", "./map", "-i", "./source", "./mixed"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)  # It warns of the rest.
    assert (tmp_path / "mixed/LC_COLLATE").exists(), result
    environment = {"LOCPATH": str(tmp_path), "LC_ALL": "", "LC_COLLATE": "", "LANG": "C"}
    return environment | {"LSAN_OPTIONS": "detect_leaks=0"}  # glibc leaks its copy of LOCPATH.


def order_on(server):
    client = server.connect()
    client.pipeline([("DEL", "list"), ("RPUSH", "list", *"bAaB")])
    order = client("SORT", "list", "ALPHA")
    assert client("EVAL", SORTING, 0, *"bAaB") == order
    client("SORT", "list", "ALPHA", "STORE", "stored")
    assert client("LRANGE", "stored", 0, -1) == BY_BYTES
    return order


def test_it_can_change_while_the_server_runs(start, locales):
    server = start(environment=locales)
    client = server.connect()
    assert order_on(server) == BY_BYTES
    assert client("CONFIG", "SET", "locale-collate", "mixed") == "OK"
    for name in "unknown", "mixed\0":
        assert "Invalid locale name" in client("CONFIG", "SET", "locale-collate", name).text
    assert client("CONFIG", "GET", "locale-collate")[1] == b"mixed"
    assert order_on(server) == BY_LOCALE
    assert client("CONFIG", "SET", "locale-collate", "") == "OK"
    assert order_on(server) == BY_BYTES


@pytest.mark.parametrize(
    ("language", "setting", "order"),
    [
        ("mixed", None, BY_LOCALE),
        ("mixed", "POSIX", BY_BYTES),
        ("C", "mixed", BY_LOCALE),
        ("not installed", "", BY_BYTES),
    ],
)
def test_the_environment_gives_the_default(start, locales, language, setting, order):
    server = start(environment=locales | {"LANG": language}, locale_collate=setting)
    assert order_on(server) == order
