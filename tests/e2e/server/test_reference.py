"""The references in docs/ say what the server's tables say."""

import shutil
import subprocess
import sys

from support.server import BUILD, ROOT


def generate(*flags):
    command = [sys.executable, ROOT / "scripts/generate_docs.py", BUILD, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_references_are_up_to_date():
    result = generate("--check")
    assert result.returncode == 0, result.stderr


def test_stale_page_is_named_and_then_mended(tmp_path):
    page = shutil.copytree(ROOT / "docs", tmp_path / "docs") / "configuration.md"
    text = page.read_text()
    page.write_text(text.replace("| `port` | `6379` |", "| `port` | `1` |"))
    result = generate("--docs", page.parent, "--check")
    assert result.returncode == 1
    assert "configuration.md" in result.stderr
    assert page.read_text() != text
    assert generate("--docs", page.parent).returncode == 0
    assert "| `port` | `6379` |" in page.read_text()


def test_everything_that_the_server_knows_is_listed(client):
    commands = (ROOT / "docs/commands.md").read_text().replace("` |", " ")
    for name in client("COMMAND", "LIST"):
        assert f"| `{name.decode().upper().replace('|', ' ')} " in commands
    settings = (ROOT / "docs/configuration.md").read_text().partition("\n## Settings\n")[2]
    for name in client("CONFIG", "GET", "*")[::2]:
        assert f"`{name.decode()}`" in settings
