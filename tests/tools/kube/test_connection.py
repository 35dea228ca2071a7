"""Kubeconfigs, credentials and throttling. A small HTTP server stands in for the API server, unless the lab does."""

import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
import yaml

from stratus.tools.errors import StratusError
from stratus.tools.kube import connection, credentials, kubeconfig
from stratus.tools.kube.connection import Connection, Response
from stratus.tools.kube.failures import ApiError, NoReply
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.reader import MAX_LOG_BYTES, Reader
from stratus.tools.transaction.api import Api
from stratus.tools.transaction.settings import TransactionSettings

THROTTLED = Response(429, b"Too many requests, please try again later.\n", {"Retry-After": "3"})


def content(name, server, user=None, **cluster):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server, **cluster}}],
        "users": [{"name": name, "user": user}],
    }


def write(path, data, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(data), encoding)
    return path


@pytest.fixture
def connect(web, tmp_path):
    web.answer("/version", {})
    return lambda user=None, server=web.url, **more: Connection(
        write(tmp_path / "config", content("main", server, user, **more))
    )


@pytest.fixture
def plugin(tmp_path):
    """A user whose plugin is this script. `$RUNS` names a file with a line for each of its runs."""

    def make(script, **more):
        (tmp_path / "plugin").write_text(f'#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$RUNS"\n{script}')
        (tmp_path / "plugin").chmod(0o700)
        env = [{"name": "RUNS", "value": str(tmp_path / "runs")}]
        return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", "env": env, **more}}

    return make


def printing(**status):
    return f"printf %s '{json.dumps({'status': status})}'"


def tokens(web):
    return [request.headers["Authorization"].removeprefix("Bearer ") for request in web.seen]


def test_the_first_file_wins_and_each_path_starts_from_its_own_file(web, tmp_path, monkeypatch):
    first = write(tmp_path / "a", content("main", web.url) | {"users": None}, "utf-16")
    second = write(tmp_path / "sub/b", content("main", f"{web.url}/b", {"tokenFile": "token"}))
    third = write(tmp_path / "c", content("other", f"{web.url}/c"))
    (tmp_path / "sub/token").write_text("abc\r\n", "utf-8-sig")
    (tmp_path / "empty").touch()
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/empty::{tmp_path}/gone:{first}:{second}:{third}")
    Connection().send("GET", "/version")
    assert (web.seen[0].path, tokens(web)) == ("/version", ["abc"])
    assert Connection(context="other").server == f"{web.url}/c"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("just text", "line 1: this is not a kubeconfig"),
        ("users:\n- user: {}", "line 2: this needs `name`"),
        ("users:\n- name: a\n- name: a", "line 3: the user 'a' is given twice"),
        ("contexts: [{name: a}]\ncurrent-context: a", "gives no server"),
        ("contexts: [{name: a}]\ncurrent-context: ''", "no current context.*one of: a"),
    ],
)
def test_a_broken_kubeconfig_is_explained(tmp_path, text, said):
    (tmp_path / "config").write_text(text)
    with pytest.raises(StratusError, match=said):
        Connection(tmp_path / "config")


@pytest.mark.parametrize(
    ("script", "more", "said"),
    [
        ("echo 'SSO session expired' >&2; exit 3", {}, "status 3: SSO session expired"),
        ("read answer", {}, "status 1"),
        ("echo Welcome", {}, "printed no ExecCredential"),
        (printing(token="a\nb"), {}, "HTTP does not allow"),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
        ("", {"command": "./gone", "installHint": "Get it\nfrom IT."}, "cannot be run.*Get it from IT"),
    ],
)
def test_a_failing_plugin_is_quoted(connect, plugin, script, more, said):
    with pytest.raises(StratusError, match=said):
        connect(plugin(script, **more))


def test_a_slow_plugin_is_ended(connect, plugin, monkeypatch):
    monkeypatch.setattr(credentials, "PLUGIN_TIMEOUT", 0.1)
    with pytest.raises(StratusError, match="did not answer"):
        connect(plugin("exec sleep 60"))


def test_a_plugin_runs_again_only_when_its_token_has_expired(connect, plugin, web, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "SHORTEST_LOGIN", 0)
    cluster = connect(
        plugin(printing(token="old", expirationTimestamp="2001-01-01T00:00:00Z"), provideClusterInfo=True)
    )
    plugin(printing(token="new", expirationTimestamp="2999-01-01T00:00:00Z"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: cluster.send("GET", "/version"), range(4)))
    assert tokens(web) == ["new"] * 4
    specs = [json.loads(line)["spec"] for line in (tmp_path / "runs").read_text().splitlines()]
    assert specs == [{"interactive": False, "cluster": {"server": web.url}}] * 2


def test_a_401_renews_once_unless_it_is_an_apps(connect, web):
    cluster = connect({"token": "old"})
    connect({"token": "new"})
    web.refuse("/version", 401, "Unauthorized")
    web.answer("/services/a:80/proxy/", "Who are you?", 401)
    assert cluster.send("GET", "/version").status == cluster.send("POST", "/services/a:80/proxy/").status == 401
    assert tokens(web) == ["old", "new", "new"]


def test_the_credentials_of_another_cluster_are_never_taken_up(connect, web):
    cluster = connect({"token": "ours"})
    connect({"token": "theirs"}, f"{web.url}/other")
    web.refuse("/version", 401, "Unauthorized")
    cluster.send("GET", "/version")
    assert tokens(web) == ["ours", "ours"]


def test_a_plugins_certificate_and_the_tls_server_name_are_used(connect, plugin, web, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("api.internal").configure_cert(context)
    authority.configure_trust(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    web.socket = context.wrap_socket(web.socket, server_side=True)
    ours, url = authority.issue_cert("me"), web.url.replace("http", "https")
    certificate, key = ours.cert_chain_pems[0].bytes().decode(), ours.private_key_pem.bytes().decode()
    user, trust = (
        plugin(printing(clientCertificateData=certificate, clientKeyData=key)),
        {"certificate-authority": "ca.pem"},
    )
    assert connect(user, url, **trust, **{"tls-server-name": "api.internal"}).call("GET", "/version") == {}
    with pytest.raises(NoReply, match="tls-server-name"):
        connect(user, url, **trust).call("GET", "/version")


def test_the_proxy_url_is_used_with_its_password(connect, web, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    connect(**{"proxy-url": web.url.replace("//", "//a:b%40@")}).send("GET", "/version")
    assert (web.seen[0].path, web.seen[0].headers["Proxy-Authorization"]) == (f"{web.url}/version", "Basic YTpiQA==")


def test_a_throttled_read_waits_as_long_as_it_is_asked_to(connect, monkeypatch):
    cluster, pauses = connect(), []
    replies = iter([*[THROTTLED] * 5, Response(200, b'{"status": {"allowed": true}}', {})])
    monkeypatch.setattr(cluster, "send", lambda *_: next(replies))
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert Reader(cluster).may("get", "Pod")
    assert pauses == [3] * 5


def test_a_throttled_write_waits_too(connect, monkeypatch):
    cluster, pauses = connect(), []
    replies = iter([THROTTLED, Response(201, b"{}", {})])
    monkeypatch.setattr(cluster, "send", lambda *_: next(replies))
    monkeypatch.setattr(time, "sleep", pauses.append)
    api = Api(cluster, TransactionSettings())
    api.persistently(lambda: api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "a"}}))
    assert pauses == [3]


def test_a_log_of_long_lines_keeps_its_end(connect, monkeypatch):
    cluster, lines = connect(), [b"x" * 2000 + b"\n"] * 199 + [b"panic\n"]

    def send(_method, _path, query, **_):
        return Response(200, b"".join(lines[-query["tailLines"] :])[:MAX_LOG_BYTES], {})

    monkeypatch.setattr(cluster, "send", send)
    assert Reader(cluster).logs(Ref("Pod", "a", "app"), "main").endswith("panic\n")


@pytest.fixture
def lab_cluster(lab):
    return kubeconfig.read_context(lab.kubeconfig, None)


def test_the_user_that_a_kubeconfig_impersonates_is_the_one_that_acts(lab_cluster, tmp_path):
    user = lab_cluster.user | {"as": "jane", "as-groups": ["a", "b"]}
    cluster = Connection(write(tmp_path / "config", content("main", user=user, **lab_cluster.cluster)))
    review = cluster.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    assert review["status"]["userInfo"] == {"username": "jane", "groups": ["a", "b", "system:authenticated"]}
    with pytest.raises(ApiError, match="`as`"):
        cluster.execute("/api/v1/namespaces/none/pods/none", None, ["true"], 1)
