"""Functions for an RQ worker. Run as a program, it gives that worker jobs."""

import json
import math
import os
import time
from datetime import datetime, timezone

from redis import Redis
from rq import Queue, Retry, Worker, get_current_job


def add(*numbers):
    return sum(numbers)


def clock():
    return time.time()


def flaky():
    job = get_current_job()
    attempt = job.connection.incr(f"attempts:{job.id}")
    if attempt == 1:
        raise RuntimeError("not this time")
    return attempt


def result_of(job):
    while job.get_status() != "finished":
        time.sleep(0.02)
    return job.return_value()


if __name__ == "__main__":
    connection = Redis.from_url(os.environ["REDIS_URL"])
    queue = Queue(connection=connection)
    report = {"sum": result_of(queue.enqueue("rq_jobs.add", 2, 3))}

    asked = time.time()
    due = datetime.fromtimestamp(math.ceil(asked + 1), timezone.utc)  # RQ drops any fraction.
    delayed = queue.enqueue_at(due, "rq_jobs.clock")
    dependent = queue.enqueue("rq_jobs.add", 3, 7, depends_on=delayed)
    retried = queue.enqueue("rq_jobs.flaky", retry=Retry(max=1, interval=1))
    report["waited"] = result_of(delayed) - asked
    report["total"] = result_of(dependent)
    report["attempts"] = result_of(retried)
    report["finished"] = queue.finished_job_registry.count
    # A worker finds its own address in CLIENT LIST.
    report["workers"] = [w.ip_address.split(":")[0] for w in Worker.all(connection)]

    # The script that empties a queue deletes keys that it does not declare.
    unserved = Queue("unserved", connection=connection)
    job = unserved.enqueue("rq_jobs.clock")
    report["emptied"] = [unserved.empty(), connection.exists(job.key)]
    print(json.dumps(report))
