import base64
import json
from urllib.parse import quote

import pytest

from stratus.tools import redact
from stratus.tools.kube.objects import LAST_APPLIED
from stratus.tools.redact import HIDDEN, redact_object, redact_text, remember, remember_variables

VALUE = "Zq7xW2-planted"


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(redact, "_known", frozenset())


def secret(**values):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    return {"kind": "Secret", "metadata": {"name": "orders-db"}, "data": data}


@pytest.mark.parametrize(
    "text",
    [
        f"postgres://app:{VALUE}@db:5432/shop",
        f"dial app:{VALUE}@tcp(db:3306)/shop",
        f"GET /login?user=a&token={VALUE}&x=1",
        f"Authorization: Bearer {VALUE}",
        f"X-Auth-Token: {VALUE}",
        f"Server=db;AccountKey={VALUE};",
        f"DB_PASSWORD_2={VALUE}",
        f"SECRET_KEY_BASE={VALUE}",
        f'password="two words {VALUE}"',
        f"password: 'two words {VALUE}'",
        json.dumps({"apiKey": VALUE}),
        json.dumps(json.dumps(json.dumps({"password": VALUE}))),
        json.dumps({"env": [{"name": "DB_PASSWORD", "value": VALUE}]}),
        json.dumps(json.dumps({"name": "DB_PASSWORD", "value": VALUE}, separators=",:")),
        f"- name: DB_PASSWORD\n  value: {VALUE}\n",
        f"port 6379\nrequirepass {VALUE}\n",
        f"redis-server --requirepass {VALUE}",
        f"key glpat-{VALUE}0123456789",
        f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n{VALUE}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_credential_is_known_by_its_shape_and_a_second_pass_changes_nothing(text):
    hidden = redact_text(text)
    assert "planted" not in hidden and HIDDEN in hidden
    assert redact_text(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        'secret "orders-db" not found',
        "secretName: orders-db",
        "PASSWORD_FILE=/run/secrets/db",
        "password authentication failed for user app",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: orders-db}",
        "Deployment/disk-pressure-watcher-for-nodes",
        "http://catalog:8080/products",
    ],
)
def test_what_a_diagnosis_needs_is_left(text):
    assert redact_text(text) == text


def test_a_known_value_is_hidden_however_it_is_spelt():
    value = 'pä"ss w/ord-91'
    remember([secret(anything=value)])
    for spelling in (value, json.dumps(value)[1:-1], quote(value, safe=""), base64.b64encode(value.encode()).decode()):
        assert redact_text(f"got {spelling}.") == f"got {HIDDEN}."


def test_a_text_that_passed_once_is_hidden_when_its_value_becomes_known():
    assert redact_text(f"got {VALUE}") == f"got {VALUE}"
    remember([secret(anything=VALUE)])
    assert redact_text(f"got {VALUE}") == f"got {HIDDEN}"


def test_a_credential_inside_a_secrets_value_is_hidden_on_its_own():
    line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    remember([secret(url=f"amqp://app:{VALUE}%21@queue", pem=f"head\n{line}\ntail")])
    assert redact_text(f"{VALUE}! at queue, {line}") == f"{HIDDEN} at queue, {HIDDEN}"


def test_a_plain_word_is_hidden_only_if_it_is_a_password_and_no_name():
    remember([secret(user="backend", password="swordfish", root_password="postgres", token="orders")])
    assert redact_text("backend swordfish postgres orders") == f"backend {HIDDEN} postgres orders"


def test_a_password_in_a_variable_is_hidden_in_logs_too():
    env = [{"name": "DB_PASSWORD", "value": VALUE}, {"name": "TLS_SECRET", "value": "orders-db"}]
    remember_variables([{"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"env": env}]}}, secret()])
    assert redact_text(f"using {VALUE} from orders-db") == f"using {HIDDEN} from orders-db"


def test_a_secret_keeps_its_keys_and_loses_its_values_and_their_copies():
    obj = secret(pin="1234")
    copy = json.dumps(obj)
    obj["metadata"]["annotations"] = {LAST_APPLIED: copy, "kapp.k14s.io/original": copy, "team": "a"}
    hidden = redact_object(obj)
    assert hidden["data"] == {"pin": HIDDEN}
    assert hidden["metadata"]["annotations"] == {"team": "a"}
    assert obj["metadata"]["annotations"][LAST_APPLIED] == copy


@pytest.mark.parametrize("piece", ["eyJ-", "a:", "://a:", 'token="', "-----BEGIN PRIVATE KEY-----", "token,  "])
def test_text_that_invites_backtracking_is_still_redacted(piece):
    assert "hunter" not in redact_text(piece * (100_000 // len(piece)) + "\npassword=hunter-two")
