import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Full

import pytest
from redis import ConnectionError

from delayed_queue import DelayedQueue
from lock import LockLost, locked
from rate_limiter import RateLimiter
from redlock import Redlock
from semaphore import Semaphore
from support.server import frozen, in_parallel, wait_until
from task_queue import TaskQueue


class Room:
    """Records the size of every crowd that was inside."""

    def __init__(self):
        self.inside, self.crowds = [], set()

    def visit(self):
        self.inside.append(None)
        self.crowds.add(len(self.inside))
        time.sleep(0.002)
        self.inside.pop()


def test_race_for_a_lock(redis, race):
    room, fences = Room(), []

    def work(_):
        with locked(redis, "fence", ttl=60, wait=60) as lease:
            fences.append(lease.fence)
            room.visit()
        assert not lease.is_held()

    race(work, 10)
    assert room.crowds == {1}
    assert fences == list(range(1, 61))
    assert redis.keys() == ["lock:fence"]


def test_the_watchdog_renews_a_lock(redis, client):
    with locked(redis, "job", ttl=3) as lease:
        deadline, valid_until = client("PEXPIRETIME", "lock:owner:job"), lease.valid_until
        wait_until(lambda: lease.valid_until > valid_until)
        assert client("PEXPIRETIME", "lock:owner:job") > deadline


def test_race_of_a_late_owner_with_the_next(redis):
    with pytest.raises(LockLost), locked(redis, "job", ttl=0.1) as lease:
        redis.set("lock:owner:job", "the next owner")  # As after a pause longer than the ttl.
        wait_until(lambda: not lease.is_held())
    assert (redis.get("lock:owner:job"), redis.ttl("lock:owner:job")) == ("the next owner", -1)


def test_a_lease_runs_out_when_the_server_is_gone(redis, server):
    with pytest.raises(ConnectionError), locked(redis, "job", ttl=0.1) as lease:
        server.kill()
        wait_until(lambda: not lease.is_held())


def test_failed_work_releases_a_lock(redis):
    with pytest.raises(KeyError), locked(redis, "job"):
        raise KeyError
    with locked(redis, "job", wait=0) as lease:
        assert lease.fence == 2


@pytest.fixture
def five(start):
    return [start(threads=1) for _ in range(5)]


def redlock_on(servers, timeout=30):
    return Redlock([f"redis://127.0.0.1:{server.port}" for server in servers], timeout)


def test_race_for_a_redlock_while_two_servers_die(five, race):
    redlock, room, doomed = redlock_on(five), Room(), five[:2]

    def work(round):
        with redlock.locked("job", ttl=600, wait=60):
            room.visit()
            if round >= 2 and doomed:
                doomed.pop().kill()

    race(work, 6, clients=4)
    assert room.crowds == {1} and not doomed
    five[2].kill()
    with pytest.raises(TimeoutError, match="2 servers agreed"), redlock.locked("job", wait=0):
        pass
    assert [server.connect()("DBSIZE") for server in five[3:]] == [0, 0]


def test_a_redlock_leaves_a_rivals_votes_alone(five):
    clients = [server.connect() for server in five]
    for client in clients[:2]:
        client("SET", "redlock:job", "a rival")
    with redlock_on(five).locked("job", wait=0):
        assert [client("DBSIZE") for client in clients] == [1] * 5
    assert [client("DBSIZE") for client in clients] == [1, 1, 0, 0, 0]


def test_a_redlock_counts_the_time_that_a_hung_server_costs(five):
    redlock = redlock_on(five, timeout=0.1)
    with frozen(five[0].process):
        with pytest.raises(TimeoutError), redlock.locked("brief", ttl=0.05, wait=0):
            pass
        with redlock.locked("long", ttl=5, wait=60) as valid_until:
            assert valid_until < time.monotonic() + 4.9


def test_race_for_a_semaphore(redis, race):
    semaphore, room = Semaphore(redis, "pool", limit=2, ttl=60), Room()

    def work(_):
        token = semaphore.acquire(wait=60)
        room.visit()
        semaphore.release(token)

    race(work, 10)
    assert max(room.crowds) <= 2
    assert redis.keys() == []


def test_race_of_waiters_is_won_in_order_of_arrival(redis):
    semaphore, served = Semaphore(redis, "pool", limit=1, ttl=60), []

    def work(number):
        token = semaphore.acquire(wait=60)
        served.append(number)
        semaphore.release(token)

    first = semaphore.acquire()
    with ThreadPoolExecutor(6) as pool:
        for number in range(6):
            pool.submit(work, number)
            wait_until(lambda waiting=number + 1: redis.zcard(semaphore.keys[0]) == waiting + 1)
        semaphore.release(first)
    assert served == list(range(6))


def test_a_dead_holder_loses_its_place(redis):
    semaphore = Semaphore(redis, "pool", limit=2, ttl=60)
    alive, dead = semaphore.acquire(), Semaphore(redis, "pool", limit=2, ttl=0.1).acquire()
    assert redis.ttl(semaphore.keys[0]) > 1
    heir = semaphore.acquire(wait=60)
    assert [semaphore.renew(token) for token in (alive, dead, heir)] == [True, False, True]
    with pytest.raises(TimeoutError):
        semaphore.acquire(wait=0)
    assert redis.zrange(semaphore.keys[0], 0, -1) == [alive, heir]


def test_race_for_a_rate_limit(redis, race):
    limiter = RateLimiter(redis, "api", limit=2, window=3600)
    waits = race(lambda caller: limiter.retry_after(str(caller)), 50)
    assert waits.count(0) == 100 and 0 < max(waits) <= 3600
    assert redis.llen("rate:api:0") == 2 and redis.ttl("rate:api:0") > 0


def test_the_window_slides(redis):
    limiter = RateLimiter(redis, "api", limit=3, window=3600)
    now, _ = redis.time()
    redis.rpush("rate:api:ann", *[(now - age) * 10**6 for age in (10, 3000, 3601)])
    assert limiter.retry_after("ann") == 0
    assert 500 < limiter.retry_after("ann") <= 600


def test_limiters_cannot_collide(redis):
    for name, caller in ("a", "b:c"), ("a:b", "c"), ("a%3Ab", "c"):
        assert RateLimiter(redis, name, limit=1, window=3600).retry_after(caller) == 0


class ReadyDelayedQueue(DelayedQueue):
    """With no delay, it makes the same promises as a TaskQueue."""

    def put(self, payload):
        return super().put(payload, delay=0)

    def take(self, wait):
        return super().take()

    def done(self, task):
        self.remove(task.id)


both_queues = pytest.mark.parametrize("kind", [TaskQueue, ReadyDelayedQueue])


@both_queues
def test_race_of_workers_some_of_which_crash(kind, redis):
    queue, payloads = kind(redis, "mail", timeout=3600), [f"信 {n % 50}" for n in range(100)]
    ids = [queue.put(payload) for payload in payloads]

    def work():
        tasks = list(iter(lambda: queue.take(wait=0), None))
        for task in tasks:
            if task.payload != "信 7":
                queue.done(task)
        return tasks

    taken = [task for tasks in in_parallel(*[work] * 6) for task in tasks]
    assert sorted(taken) == sorted(zip(ids, payloads, [1] * 100, strict=True))
    impatient = kind(redis, "mail", timeout=0)
    if kind is ReadyDelayedQueue:  # Its timeouts are fixed when a task is taken.
        redis.zadd(queue.keys[0], dict.fromkeys(ids, 0), xx=True)
    for _ in range(2):
        task = impatient.take(wait=0)
        assert (task.payload, task.attempt) == ("信 7", 2)
        impatient.done(task)
    assert impatient.take(wait=0) is None


@both_queues
def test_a_task_that_keeps_failing_is_set_aside(kind, redis):
    queue = kind(redis, "mail", timeout=0, max_attempts=2, limit=1)
    for payload in "first", "":
        id = queue.put(payload)
        assert [queue.take(wait=0) for _ in range(3)] == [(id, payload, 1), (id, payload, 2), None]
        assert queue.failed() == [payload]
    assert len(redis.keys()) == (2 if kind is TaskQueue else 1)


@both_queues
def test_race_for_room_in_a_queue(kind, redis, race):
    def put(name):
        with suppress(Full):
            return kind(redis, str(name), limit=2).put("task")

    assert len(list(filter(None, race(put, 40)))) == 80


def test_a_waiting_worker_is_woken(redis):
    queue = TaskQueue(redis, "mail")

    def put():
        wait_until(lambda: redis.info("clients")["blocked_clients"])
        return queue.put("hello")

    task, id = in_parallel(lambda: queue.take(wait=60), put)
    assert task == (id, "hello", 1)


def test_delayed_tasks_come_when_due_unless_cancelled(redis):
    queue = DelayedQueue(redis, "reminders")
    queue.put("next hour", delay=3600)
    cancelled = queue.put("never", delay=0)
    before = redis.time()
    queue.put("first", delay=0.05)
    queue.put("second", delay=0.06)
    assert [queue.remove(cancelled) for _ in range(2)] == [True, False]
    assert wait_until(queue.take).payload == "first"
    after = redis.time()
    assert (after[0] - before[0]) * 10**6 + after[1] - before[1] >= 50_000
    assert wait_until(queue.take).payload == "second"
    assert queue.take() is None
