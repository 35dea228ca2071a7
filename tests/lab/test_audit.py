"""What counts as a write in the audit log."""

import json

from stratus.lab.audit import Audit


def line(uri: str, **reference: str) -> str:
    return json.dumps({"kind": "Event", "requestURI": uri, "objectRef": reference}) + "\n"


def test_only_whole_new_lines_about_real_writes_in_the_namespace_count(tmp_path):
    log, write = tmp_path / "audit.log", line("/api/v1/namespaces/shop/pods")
    log.write_text(write + write[:5])
    audit = Audit(log, "shop")
    others = [
        line("/api/v1/namespaces/bank/pods"),
        line("/api/v1/namespaces/shop/pods?dryRun=All"),
        line("/api/v1/namespaces/shop/services/web/proxy/orders", subresource="proxy"),
    ]
    with log.open("a") as file:
        file.writelines([write[5:], *others, write, write[:-5]])

    assert audit.writes() == [json.loads(write)]
