"""The playbooks that come with Stratus."""

import pytest

from stratus.agents.learning.harness import Harness, shipped
from tests.agents.diagnosis.builders import (
    CRASHING,
    UNREADY,
    World,
    template,
)

HTTPS = "probe failed: Get https://10.1.0.4:7000/: http: server gave HTTP response to HTTPS client"
NEVER = {"state": {"waiting": {"reason": "ErrImageNeverPull"}}}
UNSPREAD = "1 node(s) didn't match pod topology spread constraints (missing required label)"
SIGNS = {
    "image-never-pulled": lambda world: world.fail("db", NEVER),
    "missing-priority-class": lambda world: world.refuse("db", "no PriorityClass with name high was found"),
    "plain-liveness-probe": lambda world: world.fail("db", CRASHING, event=f"Liveness {HTTPS}"),
    "plain-readiness-probe": lambda world: world.fail("db", UNREADY, event=f"Readiness {HTTPS}"),
    "privileged-port": "nginx: [emerg] bind() to 0.0.0.0:80 failed (13: Permission denied)",
    "spread-over-nothing": lambda world: world.leave_unscheduled("db", UNSPREAD),
    "token-not-mounted": "FATAL open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
    "shared-memory": 'ERROR: could not resize shared memory segment "/PostgreSQL.1" to 8388608 bytes',
}


@pytest.mark.parametrize("name", shipped())
def test_each_shipped_playbook_answers_its_own_sign_alone(world: World, name: str) -> None:
    probe = {"httpGet": {"port": 7000, "scheme": "HTTPS"}}
    pod = {"priorityClassName": "high", "topologySpreadConstraints": [{"topologyKey": "rack"}]}
    world.deploy("db", template("db", pod=pod, readinessProbe=probe, livenessProbe=probe))
    if isinstance(sign := SIGNS[name], str):
        world.fail("db", CRASHING)
        world.log("db", sign)
    else:
        sign(world)
    (cause,) = Harness().recognise(world.evidence())
    assert cause.rule == f"playbook-{name}"
    assert world.after(cause.remedies[0]) != world["Deployment/db"]
