"""`log`, `show`, `serve`, `approve` and `reject`, on a journal and through a server."""

import json
import socket
import sqlite3
import subprocess
import sys
from importlib import resources

import psutil
import pytest
import trustme
from typer.testing import CliRunner

from stratus.cli import app
from stratus.tools.errors import StratusError
from tests.fixtures import cli
from tests.fixtures.review import HOSTILE, READER_TOKEN, TOKEN, Script

RECORDING = resources.files("stratus.cli.demo") / "incident.json"


def stratus(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def listed(*filters):
    return [item["id"] for item in json.loads(stratus("log", "-o", "json", *filters).stdout)["incidents"]]


@pytest.fixture
def remote(review, monkeypatch):
    monkeypatch.setenv("STRATUS_SERVER_URL", review.url)
    monkeypatch.setenv("STRATUS_TOKEN", TOKEN)


@pytest.fixture(params=["local", "remote"])
def anywhere(request):
    if request.param == "remote":
        request.getfixturevalue("remote")


def test_the_log_is_filtered_by_namespace_outcome_and_time(anywhere):
    first, second = Script().resolved(), Script(namespace="bank").close("escalated")
    between = str(second.recorder.events[0].at)
    assert listed() == listed("--since", "1h") == [second.id, first.id]
    assert listed("-n", "shop") == listed("--outcome", "resolved") == listed("--until", between) == [first.id]
    assert listed("--since", between) == listed("--limit", "1") == [second.id]
    assert listed("--until", "2020-01-01T00:00Z") == []


@pytest.mark.parametrize("flags", ["--since soon", "--outcome fine", "--verify -n x", "-f --outcome open"])
def test_bad_filters_are_refused(flags):
    assert stratus("log", *flags.split()).exit_code == 2


def test_verify_finds_an_edited_event(anywhere, stratus_home):
    events = Script().resolved().recorder.events
    intact = stratus("log", "--verify")
    assert intact.exit_code == 0 and events[-1].hash in intact.stdout
    with sqlite3.connect(stratus_home / "journal.db") as database:
        database.execute("UPDATE stratus_events SET message = 'x' WHERE seq = 3")
    broken = stratus("log", "--verify", "-o", "json")
    assert broken.exit_code == 1
    assert json.loads(broken.stdout) == {"outcome": "broken", "intact": 2, "head": events[1].hash, "broken_at": 3}


@pytest.mark.parametrize("shape", ["text", "json", "markdown", "html", "patch"])
def test_a_server_shows_what_its_journal_does_with_no_escapes_or_padding(review, monkeypatch, shape):
    script = Script(HOSTILE).ask_model().resolved().undo_later()
    local = stratus("show", script.transaction, "-o", shape).stdout
    monkeypatch.setenv("STRATUS_TOKEN", READER_TOKEN)
    assert stratus("show", script.transaction, "-o", shape, "--server", review.url).stdout == local
    assert "onerror" in local and "\x1b" not in local and "\u202e" not in local
    assert shape == "patch" or "Sent " in local
    assert shape != "text" or " \n" not in local + stratus("log").stdout


def test_follow_prints_new_events_until_it_is_interrupted(remote):
    old = Script()
    with cli.start("log", "--follow", "-n", "shop") as process:
        try:
            next(line for line in process.stdout if old.id in line)
            Script(namespace="bank")
            old.close("escalated")
            assert f"{old.id} shop escalated" in process.stdout.readline()
        finally:
            process.terminate()
        assert process.wait(60) == 0


def test_a_plan_is_rejected_once(anywhere):
    incident = Script().proposed().id
    assert json.loads(stratus("reject", incident, "--reason", "no", "-o", "json").stdout)["outcome"] == "rejected"
    assert listed("--outcome", "escalated") == [incident]
    for command in ("reject", "approve"):
        with pytest.raises(StratusError, match="awaits no approval"):
            stratus(command, incident)


def test_an_approval_for_another_digest_is_refused(anywhere):
    with pytest.raises(StratusError, match="another plan"):
        stratus("approve", Script().proposed().id, "--digest", "e" * 64)


def test_a_wrong_server_or_token_gets_one_clear_message(review, web, monkeypatch):
    with pytest.raises(StratusError, match="needs a token"):
        stratus("log", "--server", review.url)
    monkeypatch.setenv("STRATUS_TOKEN", "wrong-0123456789abc")
    web.answer("/api/v1/incidents", "<html>")
    for url, problem in {
        review.url: "not accept the token",
        web.url: "not like Stratus",
        "here": "not the URL",
    }.items():
        with pytest.raises(StratusError, match=problem):
            stratus("log", "--server", url)


def test_the_journal_setting_is_honoured(tmp_path, monkeypatch, stratus_home):
    incident = Script().id
    monkeypatch.setenv("STRATUS_HOME", str(tmp_path))
    (config := tmp_path / "stratus.yaml").write_text(f"journal: {stratus_home}/journal.db")
    assert listed() == [] and listed("--config", str(config)) == [incident]
    config.write_text("journal: [1]")
    with pytest.raises(StratusError, match=r"stratus\.yaml"):
        listed("--config", str(config))


def test_the_shell_completes_ids():
    incident = Script().id
    asked = {"_STRATUS_COMPLETE": "complete_bash", "COMP_WORDS": "stratus show i-", "COMP_CWORD": "2"}
    assert CliRunner().invoke(app, env=asked, prog_name="stratus").stdout.split() == [incident]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "rich pydantic sqlalchemy kubernetes"),
        (["log"], "stratus.config stratus.tools.redact kubernetes requests fastapi jinja2 yaml"),
        (["diagnose", "--from", str(RECORDING)], "sqlalchemy langgraph openai fastapi jinja2"),
    ],
)
def test_a_command_imports_no_library_that_it_can_do_without(arguments, unwanted):
    code = f"import sys; from stratus.cli import app; app({arguments}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded and not set(unwanted.split()) & set(loaded)


def test_serve_makes_a_private_token_speaks_tls_on_loopback_and_stops_cleanly(stratus_home, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    tls = {"STRATUS_SERVER__TLS_CERT_FILE": str(pem), "STRATUS_SERVER__TLS_KEY_FILE": str(pem)}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        with pytest.raises(StratusError, match="Cannot listen"):
            stratus("serve", "--port", str(port))
    with cli.start("serve", "--port", port, env=tls) as process:
        try:
            greeting, file = process.stdout.readline(), stratus_home / "server-token"
            assert file.stat().st_mode & 0o777 == 0o600 and file.read_text() not in greeting
            assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
            monkeypatch.setenv("STRATUS_TOKEN", file.read_text())
            with pytest.raises(StratusError, match="no trusted TLS"):
                listed("--server", f"https://127.0.0.1:{port}")
            monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
            assert listed("--server", f"https://127.0.0.1:{port}") == []
        finally:
            process.terminate()
        assert process.wait(60) == 0
