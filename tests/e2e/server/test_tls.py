"""TLS, with certificates made for the occasion."""

import os
import shutil
import ssl
import subprocess

import pytest

from support.group import Group, replication
from support.resp import Connection, Error, encode
from support.server import free_port, in_parallel, wait_until


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder of certificates, which ca has signed but for the stranger's."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ["ca", "stranger", "server", "renewed", "client"]:
        command = f"openssl req -x509 -newkey ed25519 -subj /CN={name} -out {name}.crt"
        command += f" -keyout {name}.key "
        command += "-passout pass:sesame" if name == "renewed" else "-noenc"
        command += "" if name in ("ca", "stranger") else " -CA ca.crt -CAkey ca.key"
        if name == "client":
            command += " -addext subjectAltName=URI:id://first,DNS:host,URI:id://second"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def start_secure(start, keys):
    def start_server(**settings):
        files = {
            "tls_cert_file": keys / "server.crt",
            "tls_key_file": keys / "server.key",
            "tls_ca_cert_file": keys / "ca.crt",
        }
        return start(**{"tls_port": free_port()} | files | settings)

    return start_server


@pytest.fixture
def dial(keys):
    def connect(server, name="client", version=ssl.TLSVersion.TLSv1_3):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.maximum_version = version
        context.load_verify_locations(keys / "ca.crt")
        if name:
            context.load_cert_chain(keys / f"{name}.crt", keys / f"{name}.key")
        server.connections.append(Connection(server.settings["tls_port"], tls=context))
        return server.connections[-1]

    return connect


def test_info_tells_when_certificates_expire(start_secure, keys, client):
    assert client.info("tls")["tls_server_cert_serial"] == "none"
    fields = start_secure().connect().info("tls")
    for name in ("server", "ca"):
        command = ["openssl", "x509", "-noout", "-serial", "-in", keys / f"{name}.crt"]
        assert f"serial={fields[f'tls_{name}_cert_serial']}\n" == subprocess.check_output(
            command, text=True
        )
        assert round(fields[f"tls_{name}_cert_expires_in_seconds"] / 86400) == 30


def is_served(dial, *arguments):
    try:
        return dial(*arguments)("PING") == "PONG"
    except (ssl.SSLError, ConnectionError):
        return False


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_large_values_pass_both_ways_while_the_buffer_grows(start_secure, dial, version):
    server = start_secure()
    client, other, value = dial(server, version=version), server.connect(), os.urandom(3 << 20)
    assert client("SET", "k", value) == "OK"
    for count in range(1, 7):  # Each reply joins those that are stuck unsent.
        client.send_all([["GET", "k"], ["INCR", "n"]])
        wait_until(lambda count=count: other("GET", "n") == b"%d" % count)
    for count in range(1, 7):
        assert [client.read(), client.read()] == [value, count]


def test_nothing_stays_inside_the_library(start_secure, dial):
    client = dial(start_secure())
    for size in [100, 16_000, 16_384, 70_000]:
        frame = encode("ECHO", "x" * size)
        client.socket.sendall(encode("PING") + frame[:3])
        assert client.read() == "PONG"
        client.socket.sendall(frame[3:])
        assert client.read() == b"x" * size


@pytest.mark.parametrize(
    ("policy", "served"),
    [("yes", [True, False, False]), ("optional", [True, True, False]), ("no", [True] * 3)],
)
def test_client_certificates(start_secure, dial, policy, served):
    server = start_secure(tls_auth_clients=policy)
    assert [is_served(dial, server, name) for name in ["client", None, "stranger"]] == served


@pytest.mark.parametrize("authorities", ["file", "folder"])
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_workers_shake_hands_side_by_side_while_the_files_are_reloaded(
    start_secure, dial, keys, tmp_path, authorities, version
):
    def visit():
        with dial(server, version=version) as client:
            client("INCR", "visits")
            client.info("tls")

    def reload():
        assert admin("CONFIG", "SET", "tls-key-file-pass", os.urandom(4).hex()) == "OK"

    shutil.copy(keys / "ca.crt", tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    settings = {"tls_ca_cert_file": None, "tls_ca_cert_dir": tmp_path}
    server = start_secure(**settings if authorities == "folder" else {})
    admin = server.connect()
    for _ in range(10):
        in_parallel(visit, visit, visit, visit, reload)
    assert admin("GET", "visits") == b"40"


def refusals(client):
    return [(entry[b"reason"], entry[b"username"]) for entry in client("ACL", "LOG")]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_certificate_signs_in_the_user_that_it_names(start_secure, dial, version):
    def who(name="client"):
        return dial(server, name, version)("ACL", "WHOAMI")

    server = start_secure(tls_auth_clients="optional", tls_auth_clients_user="cn")
    admin = server.connect(3)
    assert who() == b"default"
    admin("ACL", "SETUSER", "client", "off", ">secret", "+@all", "~own:*")
    admin("CONFIG", "SET", "requirepass", "secret")
    assert who() == Error("NOAUTH Authentication required.")
    admin("ACL", "SETUSER", "client", "on")
    assert who() == b"client"
    assert who(None) == Error("NOAUTH Authentication required.")
    assert refusals(admin) == [(b"tls-cert", b"client")]
    counts = admin.info("stats")
    assert (counts["acl_access_denied_tls_cert"], counts["acl_access_denied_auth"]) == (2, 0)

    client = dial(server, version=version)
    assert client("GET", "other").text.startswith("NOPERM")
    assert client("RESET") == "RESET"
    assert client("GET", "own:k").text.startswith("NOAUTH")
    for change in [
        ("tls-auth-clients", "no"),
        ("tls-auth-clients", "yes", "tls-auth-clients-user", "off"),
    ]:
        assert admin("CONFIG", "SET", *change) == "OK"
        assert who() == Error("NOAUTH Authentication required.")


def test_the_first_uri_that_names_an_enabled_user_wins(start_secure, dial):
    server = start_secure(tls_auth_clients_user="URI")
    admin = server.connect(3)
    for name in ["client", "host"]:
        admin("ACL", "SETUSER", name, "on", "+@all")
    assert dial(server)("ACL", "WHOAMI") == b"default"
    for name in [b"id://second", b"id://first"]:
        admin("ACL", "SETUSER", name, "on", "+@all")
        assert dial(server)("ACL", "WHOAMI") == name
    assert refusals(admin) == [(b"tls-cert", b"id://second")]


@pytest.mark.parametrize(("hides", "shown"), [("no", "client"), ("yes", "*redacted*")])
def test_the_log_can_hide_who_signed_in(start_secure, dial, hides, shown):
    server = start_secure(
        tls_auth_clients_user="CN", hide_user_data_from_log=hides, loglevel="verbose"
    )
    server.connect()("ACL", "SETUSER", "client", "on", "+@all")
    dial(server)("PING")
    assert f" signs it in as {shown}\n" in server.log()


def test_changed_files_are_reloaded_once_they_are_usable(start_secure, dial, keys, tmp_path):
    def subject():
        return dial(server).socket.getpeercert()["subject"][0][0][1]

    certificate, key = (shutil.copy(keys / f"server.{kind}", tmp_path) for kind in ["crt", "key"])
    server = start_secure(tls_cert_file=certificate, tls_key_file=key, tls_key_file_pass="sesame")
    shutil.copy(keys / "renewed.crt", certificate)
    assert server.connect()("CONFIG", "SET", "tls-auto-reload-interval", 1) == "OK"
    wait_until(lambda: "not reloaded: cannot use the key" in server.log())
    assert subject() == "server"
    shutil.copy(keys / "renewed.key", key)
    wait_until(lambda: "Reloaded the TLS files" in server.log())
    assert subject() == "renewed"


def test_info_lists_the_tls_listener(start_secure):
    server = start_secure()
    expected = f"name=tls,bind=127.0.0.1,port={server.settings['tls_port']}"
    assert server.connect().info("server")["listener2"] == expected


def test_plain_text_on_the_tls_port_is_dropped(start_secure, dial):
    server = start_secure()
    with Connection(server.settings["tls_port"]) as client:
        client.send("SET", "k", 1)
        wait_until(client.is_closed)
    assert dial(server)("GET", "k") is None


def test_settings_reload_whole_or_not_at_all(start_secure, dial, keys):
    def subject():
        return dial(server).socket.getpeercert()["subject"][0][0][1]

    server = start_secure()
    client = dial(server)
    renewal = ["tls-cert-file", keys / "renewed.crt", "tls-key-file", keys / "renewed.key"]
    assert "cannot use the key" in client("CONFIG", "SET", *renewal).text
    assert "cannot use the key" in client("CONFIG", "SET", *renewal[:2]).text
    assert "No such file" in client("CONFIG", "SET", "tls-ca-cert-file", "/no/such").text
    assert subject() == "server"
    assert client("CONFIG", "SET", *renewal, "tls-key-file-pass", "sesame") == "OK"
    assert subject() == "renewed"
    assert client("CONFIG", "SET", "tls-protocols", "TLSv1.3") == "OK"
    assert not is_served(dial, server, "client", ssl.TLSVersion.TLSv1_2)


def test_tls_port_needs_a_certificate(client):
    assert "needs tls-cert-file" in client("CONFIG", "SET", "tls-port", free_port()).text


def test_replication(start_secure):
    master = start_secure()
    client, value = master.connect(), os.urandom(3 << 20)
    client("SET", "early", value)
    address = f"127.0.0.1 {master.settings['tls_port']}"
    replica = start_secure(tls_replication="yes", replicaof=address)
    reader = replica.connect()
    wait_until(lambda: reader("GET", "early") == value)
    assert client.pipeline([["SET", "late", value], ["WAIT", 1, 0]]) == ["OK", 1]
    assert reader("GET", "late") == value
    assert f"port={replica.settings['tls_port']}," in client.info("replication")["slave0"]


def test_replica_refuses_a_master_that_it_cannot_trust(start_secure, keys):
    master = start_secure(tls_cert_file=keys / "stranger.crt", tls_key_file=keys / "stranger.key")
    address = f"127.0.0.1 {master.settings['tls_port']}"
    replica = start_secure(tls_replication="yes", replicaof=address)
    wait_until(lambda: "certificate verify failed" in replica.log())
    assert replica.connect().info("replication")["master_link_status"] == "down"


def test_a_replica_follows_its_master_over_tls(start_secure):
    master = start_secure()
    client, value = master.connect(), os.urandom(3 << 20)
    client("SET", "before", value)
    address = f"127.0.0.1 {master.settings['tls_port']}"
    replica = start_secure(tls_replication="yes", replicaof=address)
    assert client("WAIT", 1, 0) == 1
    assert client.pipeline([("SET", "after", value), ("WAIT", 1, 0)]) == ["OK", 1]
    assert replica.connect()("MGET", "before", "after") == [value, value]
    assert f"port={replica.settings['tls_port']}," in client.info()["slave0"]


def test_migrate(start_secure):
    target, source = start_secure(), start_secure(tls_cluster="yes").connect()
    value = os.urandom(3 << 20)
    source("SET", "k", value)
    assert source("MIGRATE", "127.0.0.1", target.settings["tls_port"], "k", 0, 60_000) == "OK"
    assert target.connect()("GET", "k") == value


def test_a_group_needs_only_tls_replication_to_fail_over(start_secure, etcd):
    group = Group(start_secure, cluster_etcd=etcd.url, tls_replication="yes").form(2)
    master, (replica,) = group.master(), group.replicas()
    assert replication(replica)["master_port"] == master.settings["tls_port"]
    assert master.connect().pipeline([["SET", "k", 1], ["WAIT", 1, 0]]) == ["OK", 1]
    master.kill()
    assert group.master().connect()("INCR", "k") == 2
