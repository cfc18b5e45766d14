"""Each recipe, run as the cookbook says."""

import subprocess
import sys

import pytest

from support.server import ROOT

OUTPUT = {
    "active_coupons": "TEA10: True TEA99: False\nonce withdrawn: False",
    "ad_targeting": "['teapots', 'teapots', 'socks']\nunspent: 0 and 99",
    "autocomplete": "sa ['Santiago', 'São Paulo']\n北 ['北京', '北海']",
    "carts": "ordered {'teacup': 4} leaving {}",
    "check_ins": "user 7's streak: 2\nactive this week: 2\nactive on both days: 1",
    "counters": "sold: [True, False]\n[{'stock': 1}, {}]",
    "delayed_queue": "the tea is ready\ncancelled the other: True",
    "followers": "cy's followers: ['ann', 'bo', 'di']\nmutual friends of ann and bo: {'cy'}",
    "inverted_index": "['Black coffee', 'Green tea']",
    "job_matching": "qualified: {'analyst': 0}\nnearly: {'analyst': 0, 'database developer': 1}",
    "latencies": "median: 0.04\np99: 1.5",
    "leaderboard": "1 ann 180.0\n2 cy 140.0\n2 bo 140.0\n4 di 60.0",
    "live_feed": "ann: More #tea\ncy: Iced #TEA",
    "lock": "held: True with fence 1\nthe lock 'report' is taken",
    "metrics": "kitchen: [21.0, 24.5]\ncoldest: [11.5, 21.0]",
    "news_ranking": "['bridge reopens', 'comet sighted']\n['comet sighted', 'bridge reopens']",
    "page_cache": "rendering kettle\n<h1>kettle</h1>\n<h1>kettle</h1>",
    "rate_limiter": "admitted\nadmitted\nrefused",
    "recent_events": "['disk full', 'retrying', 'Disk freed']\n['Disk freed', 'disk full']",
    "redlock": "held: True\nno timely majority for 'report': 0 servers agreed",
    "row_cache": "before the worker: None\nafter the worker: {'stock': 7}",
    "seen_urls": "fetch https://example.com\nskip https://EXAMPLE.com/#top\n"
    "fetch https://example.com/tea",
    "semaphore": "the semaphore 'printers' is full",
    "sessions": "ann viewed ['kettle', 'teapot']\nafter logging out: None",
    "similar_items": "['kettle', 'socks']",
    "task_queue": "welcome ann on attempt 2",
    "timelines": "ann: Yes, please.\nbo: Tea, anyone?",
    "trending": "[('tea', 3), ('green tea', 2)]",
    "unique_visitors": "today: 1\nthis week: 2",
    "user_settings": "revision 2: {'alerts': {'mail': True, 'push': False}}",
    "view_counts": "today: 2\nthis week: 3",
}


@pytest.mark.parametrize("recipe", sorted(path.stem for path in ROOT.glob("examples/*.py")))
def test_demonstration(recipe, start):
    urls = [f"redis://127.0.0.1:{start().port}" for _ in range(5 if recipe == "redlock" else 1)]
    command = [sys.executable, ROOT / f"examples/{recipe}.py", *urls]
    assert subprocess.check_output(command, text=True, timeout=60) == OUTPUT[recipe] + "\n"
    assert f"(../examples/{recipe}.py)" in (ROOT / "docs/cookbook.md").read_text()
