"""Users' rights, and what happens when they are taken away."""

import hashlib
import random

import pytest

from generators import families
from generators.grammar import generate
from support.resp import Error
from support.server import in_parallel, wait_until

NO_KEY = Error("NOPERM No permissions to access a key")
NO_CHANNEL = Error("NOPERM No permissions to access a channel")


@pytest.fixture
def sign_in(server, client):
    """Gives the user "u" more rules, and returns a new connection of theirs."""

    def connect(rules="", protocol=2):
        assert client("ACL", "SETUSER", "u", "on", ">secret", *rules.split()) == "OK"
        connection = server.connect(protocol)
        assert connection("AUTH", "u", "secret") == "OK"
        return connection

    return connect


def no_command(name):
    return Error(f"NOPERM User u has no permissions to run the '{name}' command")


def test_commands_categories_subcommands_and_first_words(sign_in):
    user = sign_in("~* +@string -append +client -client|id +select|1")
    assert user("SET", "k", 1) == user("CLIENT", "SETNAME", "n") == user("SELECT", 1) == "OK"
    assert user("APPEND", "k", 1) == no_command("append")
    assert user("LLEN", "k") == no_command("llen")
    assert user("CLIENT", "ID") == no_command("client|id")
    assert user("SELECT", 2) == no_command("select")


def test_reading_and_writing_are_separate_rights(sign_in):
    user = sign_in("+@all %R~r* %W~w*")
    assert user("GET", "r") is None
    assert user("SET", "w", 1) == "OK"
    assert (user("EXISTS", "r", "w"), user("COPY", "r", "w")) == (1, 0)
    for words in ["SET r 1", "GET w", "SET w 1 GET", "COPY w r", "EXISTS r x", "WATCH x"]:
        assert user(*words.split()) == NO_KEY, words


def test_empty_key_is_outside_every_other_pattern(sign_in):
    assert sign_in("+get %R~*")("GET", "") == NO_KEY
    assert sign_in("allkeys")("GET", "") is None


def test_one_selector_must_allow_the_whole_command(sign_in):
    user = sign_in("(+mget ~a) (+mget ~b)")
    assert user("MGET", "a") == user("MGET", "b") == [None]
    assert user("MGET", "a", "b") == NO_KEY


def test_channel_patterns_must_match_letter_for_letter(sign_in):
    user = sign_in("+@all &news.*")
    assert user("PUBLISH", "news.a", "other") == 0
    assert user("SPUBLISH", "other", "m") == user("SUBSCRIBE", "news.a", "other") == NO_CHANNEL
    assert user("PSUBSCRIBE", "news.a*") == NO_CHANNEL
    assert user("PSUBSCRIBE", "news.*") == [b"psubscribe", b"news.*", 1]


def test_renamed_commands_keep_their_rules(start, tmp_path):
    config = tmp_path / "a.conf"
    config.write_text(
        'rename-command publish tell\nrename-command keys all\nrename-command flushall ""\n'
        "user u on nopass +@all -keys -flushall\n"
    )
    user = start(config=config).connect()
    user("AUTH", "u", "")
    assert (user("TELL", "c", "m"), user("ALL", "*")) == (NO_CHANNEL, no_command("keys"))


def test_sort_by_other_keys_needs_them_all(client, sign_in):
    client("RPUSH", "l", 1)
    user = sign_in("+@all ~l ~w* %W~*")
    assert user("SORT", "l", "BY", "nosort") == [b"1"]
    assert user("SORT", "l", "BY", "w*").text.startswith("ERR BY option of SORT denied")
    assert user("SORT_RO", "l", "GET", "w*").text.startswith("ERR GET option of SORT denied")
    assert "denied" in user("EVAL", "return redis.call('sort', 'l', 'get', '*')", 0).text
    assert sign_in("(+sort %R~*)")("SORT", "l", "BY", "w*") == [b"1"]


def test_scripts_have_their_callers_rights(client, sign_in):
    user = sign_in("+@all -del ~a")
    refusal = Error("ERR ACL failure in script: No permissions to access a key")
    assert user("EVAL", "return redis.pcall('set', 'b', 1)", 0) == refusal
    assert "'del' command" in user("EVAL", "return redis.call('del', 'a')", 0).text
    assert user("EVAL", "return 1", 1, "b") == NO_KEY
    ask = "return redis.acl_check_cmd(unpack(ARGV))"
    assert [user("EVAL", ask, 0, "get", key) for key in "ab"] == [1, None]
    assert (client("DBSIZE"), client.info()["acl_access_denied_key"]) == (0, 2)


def test_transaction_is_checked_when_queued_and_when_run(client, sign_in):
    user = sign_in("+@all ~a ~b")
    assert user.pipeline([["MULTI"], ["SET", "a", 1], ["SET", "c", 1]])[2] == NO_KEY
    assert user("EXEC").text.startswith("EXECABORT")
    user.pipeline([["MULTI"], ["SET", "a", 1], ["SET", "b", 1]])
    client("ACL", "SETUSER", "u", "resetkeys", "~b")
    refused, done = user("EXEC")
    assert (refused.text.split()[0], done, client("KEYS", "*")) == ("NOPERM", "OK", [b"b"])


def test_transaction_that_deletes_its_user_goes_no_further(client, sign_in):
    user = sign_in("+@all ~* &*")
    replies = user.pipeline([["MULTI"], ["ACL", "DELUSER", "u"], ["SET", "k", 1], ["EXEC"]])[-1]
    assert (replies[0], replies[1].text.split()[0], client("DBSIZE")) == (1, "NOPERM", 0)
    assert user.is_closed()


def test_blocked_client_loses_its_turn_with_its_rights(server, client, sign_in):
    client("CONFIG", "RESETSTAT")
    user, other = sign_in("+@all ~* &*"), server.connect()
    for count, waiter in enumerate([user, other], 1):
        waiter.send("BLPOP", "l", 0)
        wait_until(lambda count=count: client.info()["blocked_clients"] == count)
    client("ACL", "SETUSER", "u", "resetkeys")
    client("RPUSH", "l", "x")
    assert (user.read(), other.read(), user("PING")) == (NO_KEY, [b"l", b"x"], "PONG")
    counts = client.info("commandstats")["cmdstat_blpop"].split(",")
    assert {"calls=1", "rejected_calls=1"} <= set(counts)


@pytest.mark.parametrize("subscribe", ["SUBSCRIBE", "PSUBSCRIBE", "SSUBSCRIBE"])
def test_subscriber_is_closed_with_its_channel(client, sign_in, subscribe):
    loser, keeper = sign_in("+@all &a &b"), sign_in()
    loser(subscribe, "a"), keeper(subscribe, "b")
    client("ACL", "SETUSER", "u", "resetchannels", "&b")
    assert loser.is_closed()
    assert keeper("PING") == [b"pong", b""]


def test_deleting_or_killing_a_user_closes_only_its_clients(client, sign_in):
    user = sign_in("+@all")
    assert user("ACL", "WHOAMI") == b"u"
    assert b" user=u " in client("CLIENT", "LIST")
    assert client("CLIENT", "KILL", "USER", "u") == 1
    assert user.is_closed()
    user = sign_in()
    assert "cannot be removed" in client("ACL", "DELUSER", "u", "default").text
    assert client("ACL", "DELUSER", "u", "u", "nobody") == 1
    assert user.is_closed()
    assert client("CLIENT", "KILL", "USER", "u") == Error("ERR No such user 'u'")


def test_nothing_written_after_a_revocation_is_seen(client, sign_in):
    readers = [sign_in("+@all ~* &*") for _ in range(3)]

    def read(user):
        seen = set()
        while b"done" not in seen:
            seen.update(user.pipeline([["GET", "k"]] * 50))
        return seen

    def write():
        revoke, grant = ["ACL", "SETUSER", "u", "resetkeys"], ["ACL", "SETUSER", "u", "~*"]
        for _ in range(200):
            client.pipeline([revoke, ["SET", "k", "secret"], ["SET", "k", "public"], grant])
        client("SET", "k", "done")

    for seen in in_parallel(write, *(lambda user=user: read(user) for user in readers))[1:]:
        assert seen <= {None, NO_KEY, b"public", b"done"}


def test_rules_apply_all_or_none(client):
    client("ACL", "SETUSER", "u", ">p", "%R~a", "&c", "+GET", "-cluster|nodes", "(+set", "~b)")
    digest = hashlib.sha256(b"p").hexdigest()
    rules = "%R~a resetchannels &c -@all +get -cluster|nodes (~b resetchannels -@all +set)"
    for bad in ["+nothing", "(+get", "~a b", "+get|a b", "(~a) +get)", "<q", "#f", "(on)"]:
        assert isinstance(client("ACL", "SETUSER", "u", "on", bad), Error), bad
    assert client("ACL", "LIST")[1].decode() == f"user u off sanitize-payload #{digest} {rules}"
    assert "empty" in client("ACL", "SETUSER", "").text


def test_rules_may_name_parts_of_redis_that_are_absent(client, sign_in):
    rules = "+@all -debug +debug|segfault -module -@search"
    assert sign_in(rules)("PING") == "PONG"
    assert client("ACL", "LIST")[1].decode().endswith(rules)


def test_log_merges_repeats_and_keeps_no_password(server, sign_in):
    admin, user = server.connect(3), sign_in("+get +eval")
    user.pipeline([["GET", "k"], ["AUTH", "u", "hunter2"], ["GET", "k"], ["PING"]])
    user("EVAL", "return redis.call('get', ARGV[1])", 0, "k" * 9999)
    log = admin("ACL", "LOG")
    assert [(e[b"count"], e[b"reason"], e[b"context"], e[b"object"]) for e in log] == [
        (1, b"key", b"lua", b"k" * 4096),
        (1, b"command", b"toplevel", b"ping"),
        (2, b"key", b"toplevel", b"k"),
        (1, b"auth", b"toplevel", b"AUTH"),
    ]
    assert b" cmd=ping user=u " in log[1][b"client-info"]
    assert "hunter2" not in repr(log) + server.log()
    admin("CONFIG", "SET", "acllog-max-len", 2)
    user("PING")
    assert len(admin("ACL", "LOG")) == 2
    kinds = ["auth", "cmd", "key", "channel"]
    assert [admin.info()[f"acl_access_denied_{kind}"] for kind in kinds] == [1, 2, 3, 0]


def test_generated_passwords_differ(client):
    passwords = {client("ACL", "GENPASS").decode() for _ in range(20)}
    assert [len(bytes.fromhex(password)) for password in passwords] == [32] * 20
    assert len(client("ACL", "GENPASS", 5)) == 2


# The whole command table


def commands_with_keys(client):
    rows = [row for info in client("COMMAND") for row in [info, *info[9]]]
    return {
        row[0].decode().lower(): row
        for row in rows
        if row[8] and "not_key" not in row[8][0][row[8][0].index(b"flags") + 1]
    }


def name_of(words, known):
    name = str(words[0]).lower()
    return name if name in known else f"{name}|{words[1:] and str(words[1]).lower()}"


def invocations(known):
    """Generated calls, good and bad, and for each command some that have only the right length."""
    for words, _ in generate(list(families().values()), random.Random(1), 12000):
        if name_of(words, known) in known:
            yield words
    yield ["JSON.DEBUG", "MEMORY", "k"]
    for name, (_, arity, *_) in known.items():
        head = name.split("|")
        yield head + ["1"] * (abs(arity) + (arity < 0) - len(head))
        yield head + ["1", "1", "k", *["1"] * (abs(arity) - len(head) - 3)]


def test_user_without_keys_can_touch_none(client, sign_in):
    """Even calls so malformed that their keys cannot be found."""
    known, user = commands_with_keys(client), sign_in("+@all &*")
    calls = [
        w for w in invocations(known) if "no_mandatory_keys" not in known[name_of(w, known)][2]
    ]
    for at in range(0, len(calls), 200):
        batch = calls[at : at + 200]
        for words, reply in zip(batch, user.pipeline(batch), strict=True):
            assert isinstance(reply, Error), words
    info = client.info()
    assert (client("DBSIZE"), info["keyspace_hits"], info["keyspace_misses"]) == (0, 0, 0)


def test_each_key_of_each_command_is_checked(client, sign_in):
    """The store aborts if a command touches a key that GETKEYS does not name, so these are all."""
    known, user = commands_with_keys(client), sign_in("+@all &*")
    samples = {}
    for words in invocations(known):
        samples.setdefault((name_of(words, known), min(len(words), 12)), []).append(words)
    calls = [words for similar in samples.values() for words in similar[:2]]
    checked = set()
    for words in calls:
        keys = client("COMMAND", "GETKEYS", *words)
        for lacking in [] if isinstance(keys, Error) else set(keys):
            others = [b"~" + key for key in keys if key != lacking and key.isalnum()]
            assert client("ACL", "SETUSER", "u", "resetkeys", *others) == "OK"
            assert user(*words) == NO_KEY, (words, lacking)
            checked.add(name_of(words, known))
    assert checked == set(known)
