"""`make install` and the Debian packages, away from the checkout."""

import os
import re
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from support.server import BUILD, ROOT, Server, free_port, wait_until

PROGRAMS = ["cinnabar-check", "cinnabar-cli", "cinnabar-server"]
TOOLS = ["check-aof", "check-rdb", "cli", "server"]
LINKS = [f"{maker}-{tool}" for maker in ("redis", "valkey") for tool in TOOLS]
SYSTEMD = ["systemd", "libsystemd-shared", "libkmod2", "libip4tc2", "libapparmor1"]


def run(*command, **options):
    words = list(map(str, command))
    options = {"cwd": "/", "stderr": subprocess.STDOUT} | options
    result = subprocess.run(words, stdout=subprocess.PIPE, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def make(target, checkout=ROOT, **variables):
    """Takes the programs as they are, since building them again would take minutes."""
    assignments = [f"{name}={value}" for name, value in variables.items()]
    return run("make", "-s", "-C", checkout, "-o", "all", target, f"BUILD={BUILD}", *assignments)


class Installed(Server):
    """Takes everything but its port from the config file."""

    def __init__(self, folder, launcher, config, **settings):
        super().__init__(folder, config=config)
        self.program, self.settings = launcher, {"port": self.port} | settings

    def command_line(self):
        return [*map(str, self.program), *super().command_line()[1:]]

    def __enter__(self):
        return self.start().connect()

    def __exit__(self, *_):
        self.stop()


def count_start(server):
    """How often it has been started, which it knows only if it saves and loads."""
    with server as client:
        return client("INCR", "starts")


def test_installed_server_serves_saves_and_restarts(tmp_path):
    prefix = tmp_path / "R&D tools"
    make("install", PREFIX=f"{prefix}/")
    config = prefix / "etc/cinnabar/cinnabar.conf"
    server = Installed(tmp_path, [prefix / "bin/cinnabar-server"], config)
    assert count_start(server) == 1
    with server:
        assert run(prefix / "bin/cinnabar-cli", "-p", server.port, "GET", "starts") == "1\n"
    assert "dump.rdb" in run(prefix / "bin/cinnabar-check", prefix / "var/lib/cinnabar")


def test_installation_from_a_clone_outlives_it(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", "--depth=1", ROOT.as_uri(), clone)
    make("install", clone, PREFIX=prefix)
    shutil.rmtree(clone)
    config = prefix / "etc/cinnabar/cinnabar.conf"
    server = Installed(tmp_path, [prefix / "bin/cinnabar-server"], config)
    assert [count_start(server), count_start(server)] == [1, 2]


def test_installing_again_keeps_settings_and_data(tmp_path):
    make("install", PREFIX="/usr", DESTDIR=tmp_path)
    config, data = tmp_path / "etc/cinnabar/cinnabar.conf", tmp_path / "var/lib/cinnabar/dump.rdb"
    assert 'dir "/var/lib/cinnabar"' in config.read_text()
    assert config.stat().st_mode & 0o777 == 0o640
    for path in (config, data):
        path.write_text("mine")
    make("install", PREFIX="/usr", DESTDIR=tmp_path)
    assert config.read_text() == data.read_text() == "mine"


@pytest.mark.parametrize("prefix", ["relative", "/100%"])
def test_unusable_prefix_is_refused(tmp_path, prefix):
    with pytest.raises(AssertionError, match="PREFIX must be an absolute path"):
        make("install", PREFIX=prefix, DESTDIR=f"{tmp_path}/")
    assert not list(tmp_path.iterdir())


def test_links_run_the_programs_and_replace_nobody_elses(tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "redis-cli").write_text("Redis's own")
    with pytest.raises(AssertionError, match="redis-cli is not Cinnabar's"):
        make("install-links", PREFIX=tmp_path)
    assert sorted(os.listdir(programs)) == [*PROGRAMS, "redis-cli"]
    (programs / "redis-cli").unlink()

    for _ in range(2):
        make("install-links", PREFIX=tmp_path)
    assert sorted(os.listdir(programs)) == PROGRAMS + LINKS
    assert all(path.exists() for path in tmp_path.rglob("*"))
    server = Installed(
        tmp_path, [programs / "redis-server"], tmp_path / "etc/cinnabar/cinnabar.conf"
    )
    with server:
        assert run(programs / "valkey-cli", "-p", server.port, "SAVE") == "OK\n"
    assert "looks OK" in run(programs / "redis-check-rdb", tmp_path / "var/lib/cinnabar/dump.rdb")


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_installed_manual_has_no_dead_links(tmp_path):
    make("install", PREFIX=tmp_path)
    links = [
        (page, link)
        for page in (tmp_path / "share/doc/cinnabar").glob("*.md")
        for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    ]

    def is_alive(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        return target.exists() and (not anchor or anchor in anchors_of(target))

    assert len(links) > 50
    assert [(page.name, link) for page, link in links if not is_alive(page, link)] == []


def test_every_suggestion_in_the_config_file_works(tmp_path, start):
    make("install", PREFIX=tmp_path)
    config = tmp_path / "etc/cinnabar/cinnabar.conf"
    text = re.sub(r"(?m)^#(?=[a-z])", "", config.read_text())
    config.write_text(re.sub(r"(?m)^replicaof .*", f"replicaof 127.0.0.1 {start().port}", text))
    (config.parent / "users.acl").touch()
    new_certificate = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout server.key"
    run(*new_certificate.split(), "-out", "server.crt", cwd=config.parent)
    (config.parent / "ca.crt").symlink_to("server.crt")
    places = {"unixsocket": tmp_path / "socket", "logfile": ""}
    client = start(config=config, metrics_port=0, tls_port=free_port(), **places).connect()
    assert client("AUTH", "a long random password") == "OK"
    wait_until(lambda: client("PING") == "PONG")
    assert client("CONFIG", "GET", "maxmemory-policy")[1] == b"allkeys-lru"


def test_unit_is_valid_and_hardened(tmp_path):
    make("install", PREFIX=tmp_path)
    systemd = Path(run(ROOT / "scripts/debian-program", *SYSTEMD, stderr=None).strip())
    libraries = [*systemd.glob("usr/lib/*/systemd"), *systemd.glob("**/lib/*-linux-*")]
    environment = os.environ | {
        "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        "SYSTEMD_UNIT_PATH": ":".join(map(str, systemd.glob("**/lib/systemd/system"))),
    }
    analyze = systemd / "usr/bin/systemd-analyze"
    unit = tmp_path / "lib/systemd/system/cinnabar.service"
    assert run(analyze, "verify", "--man=no", unit, env=environment) == ""
    run(analyze, "security", "--offline=yes", "--threshold=15", unit, env=environment)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run(ROOT / "packaging/make-deb", BUILD, folder)
    return {archive.name.partition("_")[0]: archive for archive in folder.iterdir()}


@pytest.fixture
def package(packages):
    return packages["cinnabar"]


def test_lintian_finds_no_fault(packages):
    assert sorted(packages) == ["cinnabar", "cinnabar-dbgsym", "cinnabar-redis-compat"]
    run("lintian", "--allow-root", "--fail-on=error,warning", *packages.values())


@pytest.mark.parametrize("program", PROGRAMS)
def test_programs_are_hardened(program):
    if "COVERAGE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("fortifying needs optimisation")
    elf = run("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", BUILD / program)
    for sign in ("GNU_RELRO", "NOW PIE", "__stack_chk_fail", "__vsnprintf_chk"):
        assert sign in elf


def test_unpacked_package_serves_saves_and_restarts(tmp_path, package):
    run("dpkg", "-x", package, tmp_path)
    assert sorted(os.listdir(tmp_path / "usr/bin")) == PROGRAMS
    assert sorted(os.listdir(tmp_path / "usr/share/man/man1")) == [f"{p}.1.gz" for p in PROGRAMS]
    assert "libssl" in run("dpkg", "--field", package, "Depends")
    config, data = tmp_path / "etc/cinnabar/cinnabar.conf", tmp_path / "var/lib/cinnabar"
    server = Installed(tmp_path, [tmp_path / "usr/bin/cinnabar-server"], config, dir=data)
    assert [count_start(server), count_start(server)] == [1, 2]


@pytest.fixture
def spare_root(tmp_path):
    """This machine's files under a layer in memory, which takes every change and then vanishes."""
    if os.geteuid() or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("mounting needs root")
    if Path("/var/lib/cinnabar").exists():
        pytest.skip("the package has been installed on this machine")
    script = """mount -t tmpfs none "$0"; cd "$0"; mkdir changes work root
        mount -t overlay none -o lowerdir=/,upperdir=changes,workdir=work root
        mount --rbind /dev root/dev; mount --rbind /proc root/proc; mount -t tmpfs none root/run
        echo mounted; cat"""
    (tmp_path / "layer").mkdir()
    command = ["unshare", "--mount", "sh", "-ec", script, tmp_path / "layer"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine's root cannot be overlaid")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}/layer/root")


@pytest.fixture
def dpkg(spare_root, packages):
    """With a database of its own, which knows of no other package. Archives are /run/NAME.deb."""
    (spare_root / "run/dpkg").mkdir()
    for name, archive in packages.items():
        shutil.copy(archive, spare_root / f"run/{name}.deb")
    return partial(run, "chroot", spare_root, "dpkg", "--admindir=/run/dpkg", "--force-depends")


def test_a_crash_report_leads_to_lines_of_source(tmp_path, spare_root, dpkg):
    dpkg("--install", "/run/cinnabar.deb")
    launcher = ["prlimit", "--core=0", "chroot", spare_root, "/usr/bin/cinnabar-server"]
    server = Installed(tmp_path, launcher, "/etc/cinnabar/cinnabar.conf").start()
    server.process.send_signal(signal.SIGSEGV)
    server.process.wait(60)
    offsets = re.findall(r"#\d+ /usr/bin/cinnabar-server (0x\w+)", server.log())
    recipe = ["chroot", spare_root, "addr2line", "-fie", "/usr/bin/cinnabar-server", *offsets]
    assert offsets and ".c:" not in run(*recipe)
    dpkg("--install", "/run/cinnabar-dbgsym.deb")
    assert re.search(r"on_fatal_signal\n.*src/server/process/crash\.c:\d+", run(*recipe))


def test_the_links_package_takes_the_place_of_debians_redis(tmp_path, spare_root, dpkg):
    (tmp_path / "other/DEBIAN").mkdir(parents=True)
    control = (
        "Package: redis-tools\nVersion: 5:7\nArchitecture: all\nMaintainer: x\nDescription: x\n"
    )
    (tmp_path / "other/DEBIAN/control").write_text(control)
    run("dpkg-deb", "--build", tmp_path / "other", spare_root / "run/other.deb")
    dpkg("--install", "/run/other.deb", "/run/cinnabar.deb")
    assert "will remove redis-tools" in dpkg("--install", "/run/cinnabar-redis-compat.deb")
    for link in LINKS:
        assert (spare_root / "usr/bin" / link).readlink().name in PROGRAMS
        assert (spare_root / f"usr/share/man/man1/{link}.1.gz").exists()


def test_package_keeps_data_from_installation_to_purge(tmp_path, spare_root, dpkg):
    launcher = ["chroot", "--userspec=cinnabar:cinnabar", spare_root, "/usr/bin/cinnabar-server"]
    server = Installed(tmp_path, launcher, "/etc/cinnabar/cinnabar.conf")
    config = spare_root / "etc/cinnabar/cinnabar.conf"

    dpkg("--install", "/run/cinnabar.deb")
    with server as client:
        assert client("CONFIG", "SET", "maxclients", 77) == client("CONFIG", "REWRITE") == "OK"
    assert count_start(server) == 1

    dpkg("--install", "/run/cinnabar.deb")
    assert "\nmaxclients 77\n" in config.read_text()
    assert count_start(server) == 2

    dpkg("--remove", "cinnabar")
    assert not (spare_root / "usr/bin/cinnabar-server").exists()
    assert "\nmaxclients 77\n" in config.read_text()

    dpkg("--purge", "cinnabar")
    assert not config.exists()
    dpkg("--install", "/run/cinnabar.deb")
    assert count_start(server) == 3
