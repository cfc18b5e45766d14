"""Tasks for a Celery worker. Run as a program, it gives that worker jobs."""

import json
import os
import time

from celery import Celery, chord

app = Celery("celery_jobs", broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])


@app.task
def add(numbers):
    return sum(numbers)


@app.task
def clock():
    return time.time()


@app.task(bind=True, autoretry_for=[RuntimeError], default_retry_delay=0.1)
def flaky(task):
    if task.request.retries == 0:
        raise RuntimeError("not this time")
    return task.request.retries + 1


if __name__ == "__main__":
    report = {"sum": add.apply_async([[2, 3]], priority=6).get()}
    asked = time.time()
    report["waited"] = clock.apply_async(countdown=1).get() - asked
    report["attempts"] = flaky.delay().get()
    report["total"] = chord([add.s([1, 2]), add.s([3, 4])])(add.s()).get()
    report["workers"] = app.control.ping(limit=1, timeout=60)
    print(json.dumps(report))
