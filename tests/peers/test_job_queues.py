"""Job queues, unmodified: a worker process runs a plain job, a delayed one and a retried one."""

from support import apps


def run_jobs(server, worker, producer):
    """Checks those three jobs, and returns the rest of the producer's report."""
    with apps.worker(server, *worker):
        report = apps.report(server, *producer)
    assert report.pop("sum") == 5
    assert report.pop("waited") >= 1  # A slow machine only makes this longer.
    assert report.pop("attempts") == 2
    return report


def test_bullmq(server):
    program = [*apps.node(), "bullmq_jobs.js"]
    assert run_jobs(server, [*program, "work"], program) == {
        "failure": "not this time",
        "total": 10,
        "workers": 1,
        "counts": {"completed": 6, "failed": 1, "active": 0, "delayed": 0},
        "cleaned": 1,
    }


def test_sidekiq(server):
    apps.need_debian_packages()
    worker = ["sidekiq", "--require", "./sidekiq_jobs.rb", "--concurrency", "2"]
    assert run_jobs(server, worker, ["ruby", "sidekiq_jobs.rb"]) == {
        "failure": "not this time",
        "workers": ["default"],
        "left": 0,
    }
    client = server.connect()
    client("SELECT", 1)
    assert client("MGET", "stat:processed", "stat:failed") == [b"4", b"1"]
    assert apps.errors_sent(server) == {}


def test_celery(server):
    apps.need_debian_packages()
    worker = [apps.DEBIAN_PYTHON, "-m", "celery", "--app", "celery_jobs", "worker"]
    worker += ["--concurrency", "2", "--hostname", "worker@test"]
    assert run_jobs(server, worker, [apps.DEBIAN_PYTHON, "celery_jobs.py"]) == {
        "total": 10,
        "workers": [{"worker@test": {"ok": "pong"}}],
    }
    assert apps.errors_sent(server).keys() <= {"NOSCRIPT"}


def test_rq(server):
    apps.need_debian_packages()
    worker = ["rq", "worker", "--with-scheduler", "--url", apps.url_of(server)]
    assert run_jobs(server, worker, [apps.DEBIAN_PYTHON, "rq_jobs.py"]) == {
        "total": 10,
        "finished": 4,
        "workers": ["127.0.0.1"],
        "emptied": [1, 0],
    }
    assert apps.errors_sent(server).keys() <= {"NOSCRIPT"}
