"""Users that come from an ACL file or the config file, and go back there."""

import subprocess

import pytest

from support.resp import Error
from support.server import Server

CLEAN = "user ann on >a ~a* +get (+set ~b)\nuser bob on nopass &news +@all\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "users.acl").write_text(CLEAN)
    return tmp_path / "users.acl"


def test_file_reads_as_people_save_it(start, path):
    client = start(aclfile=path).connect()
    expected = client("ACL", "LIST")
    assert client("ACL", "USERS") == [b"ann", b"bob", b"default"]
    for text in [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# Who's who\r" + CLEAN.replace("\n", "\r"),
        "\n \n" + CLEAN.replace(" ", " \t").replace("\n", " \n\n  ").rstrip(),
        CLEAN.replace("user", "USER").replace(" on", " On").replace("+get", "+GET"),
    ]:
        path.write_bytes(text.encode())
        assert client.pipeline([["ACL", "LOAD"], ["ACL", "LIST"]]) == ["OK", expected], text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("user cy +nothing", ":4: Error in applying operation '+nothing': Unknown command"),
        ("user cy on hunter2 +get", ":4: Syntax error (word 2 after the name)"),
        ("u\0s\0e\0r\0", ":4: A NUL byte: save the file as UTF-8"),
        ("user cy <hunter2", ":4: The password you are trying to remove"),
        ("user cy (+get >hunter2", ":4: Unmatched parenthesis"),
        ("user ann", ":4: Duplicate user 'ann' found"),
        ("requirepass hunter2", ":4 should start with user"),
    ],
)
def test_one_mistake_changes_nothing_and_names_its_line(start, path, line, message):
    client = start(aclfile=path).connect()
    before = client("ACL", "LIST")
    path.write_text(f"user new on\r\n{CLEAN}{line}\n")
    error = client("ACL", "LOAD").text
    assert f"{path}{message}" in error
    assert client("ACL", "LIST") == before
    command = Server(path.parent, aclfile=path).command_line()
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (run.returncode, f"{path}{message}" in run.stderr) == (1, True)
    assert "hunter2" not in error + run.stderr + run.stdout


def test_load_closes_only_those_who_lose_their_user_or_channel(start, path):
    server = start(aclfile=path)
    admin, ann, bob, listener = (server.connect() for _ in range(4))
    ann("AUTH", "ann", "a"), bob("AUTH", "bob", ""), listener("AUTH", "bob", "")
    listener("SUBSCRIBE", "news")
    path.write_text("user bob on nopass +ping\n")
    assert admin("ACL", "LOAD") == "OK"
    assert (ann.is_closed(), listener.is_closed(), bob("PING")) == (True, True, "PONG")
    assert bob("ECHO", "x").text.startswith("NOPERM")


def test_save_keeps_the_users_the_link_and_the_permissions(start, path, tmp_path):
    path.chmod(0o640)
    link = tmp_path / "link.acl"
    link.symlink_to(path)
    client = start(aclfile=link).connect()
    client("ACL", "SETUSER", "cy", ">hunter2", "~it's", '&"', "(%R~* %W~* ~more +select|1)")
    assert client("ACL", "SAVE") == "OK"
    assert path.read_bytes().splitlines() == client("ACL", "LIST")
    assert (path.stat().st_mode & 0o777, "hunter2" in path.read_text()) == (0o640, False)
    assert start(aclfile=link).connect()("ACL", "LIST") == client("ACL", "LIST")


def test_missing_file_is_an_error(start, tmp_path):
    assert "not configured" in start().connect()("ACL", "SAVE").text
    path = tmp_path / "folder" / "users.acl"
    path.parent.mkdir()
    path.touch()
    client = start(aclfile=path).connect()
    path.unlink(), path.parent.rmdir()
    for verb in ["LOAD", "SAVE"]:
        assert "No such file" in client("ACL", verb).text


def test_requirepass_guards_a_default_user_that_the_file_leaves_out(start, path):
    server = start(aclfile=path, requirepass="sesame")
    assert server.connect().pipeline([["AUTH", "sesame"], ["ACL", "LOAD"]]) == ["OK", "OK"]
    assert server.connect()("PING") == Error("NOAUTH Authentication required.")


@pytest.mark.parametrize("is_included", [False, True])
def test_user_lines_survive_a_rewrite(start, path, tmp_path, is_included):
    config = tmp_path / "a.conf"
    users = f"include {path}\n" if is_included else CLEAN
    config.write_text(users + "acl-pubsub-default resetchannels\n")
    server = start(config=config)
    client = server.connect()
    client("ACL", "SETUSER", "ann", "-get", "clearselectors")
    client("ACL", "SETUSER", "cy", ">hunter2", "~it's", "(+get ~a)")
    expected = client("ACL", "LIST")
    assert (len(expected), client("CONFIG", "REWRITE")) == (4, "OK")
    assert "hunter2" not in config.read_text()
    server.stop()
    assert start(config=config).connect()("ACL", "LIST") == expected
