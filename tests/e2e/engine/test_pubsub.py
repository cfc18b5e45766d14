"""Channels, patterns and keyspace notifications."""

import pytest

from support.resp import Push
from support.server import in_parallel, wait_until


def test_channels_patterns_and_shard_channels(server, client):
    listener = server.connect()
    assert listener.pipeline(
        [("SUBSCRIBE", "news"), ("PSUBSCRIBE", "n*"), ("SSUBSCRIBE", "news")]
    ) == [
        [b"subscribe", b"news", 1],
        [b"psubscribe", b"n*", 2],
        [b"ssubscribe", b"news", 1],
    ]
    assert client.pipeline([("PUBLISH", "news", "a"), ("SPUBLISH", "news", "b")]) == [2, 1]
    assert [listener.read() for _ in range(3)] == [
        [b"message", b"news", b"a"],
        [b"pmessage", b"n*", b"news", b"a"],
        [b"smessage", b"news", b"b"],
    ]
    assert client("PUBSUB", "CHANNELS") == client("PUBSUB", "SHARDCHANNELS", "n*") == [b"news"]
    assert client("PUBSUB", "NUMSUB", "news", "none") == [b"news", 1, b"none", 0]
    listener.close()
    wait_until(lambda: client("PUBSUB", "NUMPAT") == 0)


def test_resp2_subscriber_may_do_little_else(client):
    client("SUBSCRIBE", "c")
    assert "only (P|S)SUBSCRIBE" in client("GET", "k").text
    assert client("PING") == [b"pong", b""]
    assert client("UNSUBSCRIBE") == [b"unsubscribe", b"c", 0]
    assert client("UNSUBSCRIBE") == [b"unsubscribe", None, 0]
    assert client("GET", "k") is None


def test_own_message_follows_the_whole_reply(server):
    client = server.connect(3)
    client("SUBSCRIBE", "c")
    assert client.pipeline([("MULTI",), ("PUBLISH", "c", "m"), ("PING",), ("EXEC",)])[-1] == [
        1,
        "PONG",
    ]
    message = client.read()
    assert isinstance(message, Push) and message == [b"message", b"c", b"m"]


def test_all_subscribers_see_one_order_with_transactions_whole(server):
    listeners = [server.connect() for _ in range(4)]
    for listener in listeners:
        listener("PSUBSCRIBE", "*")

    def publish(number):
        pair = [("PUBLISH", f"c{number}", "first"), ("PUBLISH", f"d{number}", "second")]
        steps = [("MULTI",), *pair, ("EXEC",), ("PUBLISH", f"e{number}", "alone")]
        own = server.connect()
        for _ in range(10):
            own.pipeline(steps * 50)

    in_parallel(*(lambda n=n: publish(n) for n in range(4)))
    orders = [[listener.read()[2] for _ in range(4 * 500 * 3)] for listener in listeners]
    assert all(order == orders[0] for order in orders)
    for channel, following in zip(orders[0], orders[0][1:], strict=False):
        assert not channel.startswith(b"c") or following == b"d" + channel[1:]


@pytest.mark.parametrize("limit", ["pubsub 1mb 0 0", "pubsub 0 100kb 0"])
def test_subscriber_that_stops_reading_is_dropped_alone(server, client, limit):
    client("CONFIG", "SET", "client-output-buffer-limit", limit)
    stalled, healthy = server.connect(), server.connect()
    stalled("SUBSCRIBE", "c", "flood")
    healthy("SUBSCRIBE", "c")
    client.pipeline([("PUBLISH", "flood", "x" * 50_000)] * 300)
    wait_until(lambda: client("PUBLISH", "flood", "x") == 0)
    assert client("PUBLISH", "c", "m") == 1
    assert healthy.read() == [b"message", b"c", b"m"]
    assert client.info("stats")["client_output_buffer_limit_disconnections"] == 1


def test_keyspace_notifications(server, client):
    client("CONFIG", "SET", "notify-keyspace-events", "KEg$xn")
    assert client("CONFIG", "GET", "notify-keyspace-events")[1] == b"g$xnKE"
    listener = server.connect()
    listener("PSUBSCRIBE", "__keyevent@*")
    steps = [("SET", "a", 1), ("RPUSH", "l", 1), ("RENAME", "a", "b"), ("PEXPIRE", "b", 1)]
    client.pipeline(steps)
    events = [
        b"%s %s" % (channel[15:], key) for _, _, channel, key in (listener.read() for _ in range(8))
    ]
    assert events == [
        *(b"new a", b"set a", b"new l", b"new b", b"rename_from a", b"rename_to b"),
        *(b"expire b", b"expired b"),
    ]
    assert "Invalid event class" in client("CONFIG", "SET", "notify-keyspace-events", "?").text


def test_hash_events_name_their_fields_on_four_channels(start):
    server = start(notify_keyspace_events="hSTIV")
    client, listener = server.connect(), server.connect()
    listener("PSUBSCRIBE", "*")
    client.pipeline([("HSET", "h", "a", 1, "b,c", 2), ("HSET", "x\ny", "", 1)])
    assert [listener.read()[2:] for _ in range(8)] == [
        [b"__subkeyspace@0__:h", b"hset|1:a,3:b,c"],
        [b"__subkeyevent@0__:hset", b"1:h|1:a,3:b,c"],
        [b"__subkeyspaceitem@0__:h\na", b"hset"],
        [b"__subkeyspaceitem@0__:h\nb,c", b"hset"],
        [b"__subkeyspaceevent@0__:hset|h", b"1:a,3:b,c"],
        [b"__subkeyspace@0__:x\ny", b"hset|0:"],
        [b"__subkeyevent@0__:hset", b"3:x\ny|0:"],
        [b"__subkeyspaceevent@0__:hset|x\ny", b"0:"],
    ]


def test_hash_events_name_only_the_fields_that_changed(start):
    server = start(notify_keyspace_events="AnS")
    client, listener = server.connect(), server.connect()
    listener("SUBSCRIBE", "__subkeyspace@0__:h")
    steps = {
        "HSETEX h EX 1000 FIELDS 3 a 1 b 2 c 3": [b"hset|1:a,1:b,1:c", b"hexpire|1:a,1:b,1:c"],
        "HPERSIST h FIELDS 2 a z": [b"hpersist|1:a"],
        "HINCRBY h a 1": [b"hincrby|1:a"],
        "HDEL h z a a": [b"hdel|1:a"],
        "HGETDEL h FIELDS 2 z b": [b"hdel|1:b"],
        "HPEXPIRE h 50 FIELDS 2 c z": [b"hexpire|1:c", b"hexpired|1:c"],
    }
    for command, messages in steps.items():
        client(*command.split())
        assert [listener.read()[2] for _ in messages] == messages


def test_many_subscribers_get_their_own_mix_of_channels_and_sizes_in_order(server, client):
    subscribers = [server.connect(2 + number % 2) for number in range(30)]
    wanted = [{b"all", b"third%d" % (number % 3)} for number in range(30)]
    for subscriber, channels in zip(subscribers, wanted, strict=True):
        subscriber.pipeline(("SUBSCRIBE", channel) for channel in channels)
    sizes, channels = [1, 100, 5000, 9000, 7], [b"all", b"all", b"third0", b"third1"]
    messages = [[channels[i % 4], b"%d" % i + b"x" * sizes[i % 5]] for i in range(100)]
    client.pipeline(("PUBLISH", *message) for message in messages)
    for subscriber, channels in zip(subscribers, wanted, strict=True):
        own = [message for message in messages if message[0] in channels]
        assert [subscriber.read()[1:] for _ in own] == own
