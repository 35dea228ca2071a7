"""Compares the pods behind one Service, and moves traffic off those that fail where the others do not."""

from collections.abc import Iterator
from itertools import groupby

from stratus.agents.diagnosis.analysis.correlation import was_edited
from stratus.agents.diagnosis.analysis.facts import Facts, quote
from stratus.agents.diagnosis.analysis.pod_failures import is_backing_off, started_at, was_ready
from stratus.agents.diagnosis.analysis.ports import listening_ports, ports_of
from stratus.agents.diagnosis.analysis.relevance import NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.evidence.history import written_at
from stratus.agents.diagnosis.evidence.stores import holds_data
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.oracles.services import Services, target_port
from stratus.tools.actions import Edit, Plan
from stratus.tools.kube.objects import Json, Ref, controller_of, created_at, labels_of, name_of
from stratus.tools.kube.workloads import adapter_of, container_statuses, is_ready, pod_spec, runs_pods, template_of

TELLING = 3  # errors or requests; fewer may be chance
_SELECTOR = ("spec", "selector")
_JOB_TEMPLATE = ("spec", "jobTemplate", "spec", "template")


def outliers(facts: Facts) -> Iterator[Finding]:
    """`bad-replica`, `stray-pod`, `bad-canary`, `sick-node`: some pods behind a Service fail where the others do not.
    The plan takes them out of service or replaces them, scales the canary to 0, or cordons their node. A pod that is
    taken out stays until you delete it.
    """
    services, ill, well = Services(facts.snapshot, facts.graph), list[Json](), list[Json]()
    fronts = {user for ref in facts.workloads for user in facts.graph.users(ref)}
    for service in facts.objects(sorted(fronts), "Service"):
        pods = [pod for pod in services.pods(service) if is_ready(pod) or _has_dropped_out(facts, pod)]
        signs = {name_of(pod): _sign(facts, service, pod, [p for p in pods if p is not pod]) for pod in pods}
        good = [pod for pod in pods if is_ready(pod) and not signs[name_of(pod)] and _failures(facts, pod) < TELLING]
        bad = sorted((p for p in pods if good and signs[name_of(p)] and p not in ill), key=facts.snapshot.owner_of)
        well += good
        for owner, own in ((owner, list(group)) for owner, group in groupby(bad, facts.snapshot.owner_of)):
            ill += own if _are_alike(facts, owner, own, good) else []
            yield from _outlier(facts, service, own, good, [signs[name_of(pod)] for pod in own])
    places, others = ({pod["spec"].get("nodeName", "") for pod in pods} for pods in (ill, well))
    if ill[1:] and len(places) == 1 and places.isdisjoint(others) and (remedies := plans.draining(facts, ill)):
        node = Ref("Node", places.pop())
        summary = f"{len(ill)} pods on {node} fail, and their identical siblings on other nodes do not"
        advice = f"See what is wrong with `kubectl describe node {node.name}`, and uncordon it once it is well."
        victims = [facts.snapshot.owner_of(ill[0])]
        yield Finding("sick-node", node, summary, advice, remedies, claim="suspect", victims=victims)


def idle(facts: Facts) -> Iterator[Finding]:
    """`idle-backend`: a Service fails beside a ready copy of its workload, which one key of its selector keeps out. The
    plan moves the traffic.
    """
    for service in facts.in_scope("Service"):
        ref, selector, is_edited = Ref.of(service), service["spec"].get("selector") or {}, was_edited(facts, service)
        serving = facts.objects(sorted(facts.graph.backends.selected(service)))
        if len(selector) < 2 or len(serving) != 1 or not facts.is_failing(ref) or holds_data(serving[0]):
            continue
        for other in (each for each in facts.sound_workloads if _is_copy(each, serving[0])):
            labels = labels_of(template_of(other))
            keys = [key for key, value in selector.items() if labels.get(key) != value]
            if len(keys) == 1 and (is_edited or created_at(other) < created_at(serving[0])):
                label = f"{keys[0]}={selector[keys[0]]}"
                summary = f"{ref} fails, and {label} in its selector keeps the ready {Ref.of(other)} out of it"
                advice = f"Find out whether {Ref.of(serving[0])} was meant to take all the traffic of {ref}."
                plan = plans.setting_of(facts, service, (*_SELECTOR, keys[0]), labels.get(keys[0]))
                evidence, fit = quote(facts.errors_of(Ref.of(serving[0]))), POSSIBLE if is_edited else UNLIKELY
                yield Finding("idle-backend", ref, summary, advice, [plan], evidence, "suspect", fit, is_stopgap=True)


def _outlier(facts: Facts, service: Json, bad: list[Json], good: list[Json], signs: list[str]) -> Iterator[Finding]:
    ref, owner = Ref.of(service), facts.snapshot.owner_of(bad[0])
    # A pod that sheds load is only the busiest, and without it the others would have more.
    if (workload := facts.get(owner)) is None or holds_data(workload) or "overload" in facts.signs(owner):
        return
    names, are_ready = plans.listed(map(Ref.of, bad)), all(map(is_ready, bad))
    if not runs_pods(owner):
        rule, summary = "stray-pod", f"{owner} takes a share of the traffic of {ref}, and does not serve it"
        remedies, advice = [_out_of_service(facts, bad)], f"Give {owner} labels of its own, or delete it."
    elif all(facts.snapshot.owner_of(pod) != owner for pod in good) and are_ready:
        rule, summary = "bad-canary", f"{owner} fails behind {ref}, where the other pods do not"
        remedies = [*_narrowed(facts, service, workload, good), plans.stopping(owner)]
        advice = f"Repair or remove {owner}, and then take back what keeps traffic from it."
    elif _are_alike(facts, owner, bad, good):
        rule, summary = "bad-replica", f"{names} of {owner} fails, and its identical siblings do not"
        # An unready pod gets no traffic as it is, and on its own it would be a new symptom.
        can_keep = are_ready and (controller_of(bad[0]) or {}).get("kind") == "ReplicaSet"
        remedies = [*([_out_of_service(facts, bad)] if can_keep else []), plans.deleting(*map(Ref.of, bad))]
        advice = f"Find out what went wrong in {names}. If it was kept, delete it afterwards: nothing else will."
    else:
        return
    # Pods that log nothing may only have had no traffic, and siblings of one that exits may only have started sooner.
    is_clear = rule == "stray-pod" or not are_ready or any(_requests(facts, pod) for pod in good)
    fit = NAMED if is_clear and not any(map(is_backing_off, bad)) else UNLIKELY
    evidence = [*signs, f"{len(good)} other pods behind {ref} show no such sign."]
    yield Finding(rule, owner, summary, advice, remedies, evidence, "suspect", fit, is_stopgap=True)


def _has_dropped_out(facts: Facts, pod: Json) -> bool:
    """It has hung, or keeps exiting. One that is unready and still answers requests is only busy."""
    if is_backing_off(pod):
        return "crash" in facts.signs(facts.snapshot.owner_of(pod))
    runs = all("running" in each.get("state", {}) for each in pod["status"].get("containerStatuses") or [])
    return was_ready(pod) and runs and _requests(facts, pod) < TELLING


def _sign(facts: Facts, service: Json, pod: Json, others: list[Json]) -> str:
    """What sets the pod apart from the others, if anything."""
    name, ready = name_of(pod), list(filter(is_ready, others))
    if not ready:
        return ""
    if not is_ready(pod):
        return f"Pod {name} is not ready, and does not recover by itself."
    is_stray = not runs_pods(facts.snapshot.owner_of(pod))
    if is_stray and not _listens(service, pod) and all(_listens(service, other) for other in ready):
        return f"Pod {name} belongs to no workload, and declares no port of {Ref.of(service)}."
    if not facts.logs_of(pod):
        return ""
    compared = [other for other in ready if facts.logs_of(other)]
    failures = _failures(facts, pod)
    if failures >= TELLING and any(not _failures(facts, other) for other in compared):
        said = quote(each for each in facts.errors_of(facts.snapshot.owner_of(pod)) if each.pod == name)
        return f"Pod {name} fails where others do not. {' '.join(said[:1])}".strip()
    accepting = [each for each in compared if _requests(facts, each) >= max(TELLING, 10 * _rejections(facts, each))]
    if accepting and _rejections(facts, pod) >= max(TELLING, _requests(facts, pod) / 2):
        return f"Pod {name} answers most requests with a 4xx, and Pod {name_of(accepting[0])} few."
    is_silent = not _requests(facts, pod) and compared and all(_requests(facts, each) >= TELLING for each in compared)
    if is_silent and facts.has_timeouts:
        return f"Pod {name} logs no requests, while the others do and some requests time out."
    return ""


def _failures(facts: Facts, pod: Json) -> int:
    owner, address = facts.snapshot.owner_of(pod), pod["status"].get("podIP")
    own = [each for each in facts.errors_of(owner) if each.pod == name_of(pod)]
    about = [each for each in facts.errors_about(owner) if address in dict(each.error.addresses)]
    return sum(each.error.count for each in (*own, *about)) + sum(log.traffic.failed for log in facts.logs_of(pod))


def _requests(facts: Facts, pod: Json) -> int:
    return sum(log.traffic.requests for log in facts.logs_of(pod))


def _rejections(facts: Facts, pod: Json) -> int:
    return sum(log.traffic.rejected for log in facts.logs_of(pod))


def _listens(service: Json, pod: Json) -> bool:
    targets = {target_port(port, pod) for port in ports_of(service)}
    return any(port["containerPort"] in targets for port in listening_ports(pod))


def _are_alike(facts: Facts, owner: Ref, bad: list[Json], good: list[Json]) -> bool:
    """Whether they have one revision and one configuration. If not, the difference is the suspect."""
    siblings = [pod for pod in good if all(controller_of(pod) == controller_of(each) for each in bad)]
    starts = [started_at(pod, status) for pod in (*bad, *siblings) for status in container_statuses(pod)]
    configs = facts.objects(facts.graph.uses(owner), "ConfigMap", "Secret")
    edits = [written_at(config) for config in configs if was_edited(facts, config)]
    return bool(siblings) and not any(min(starts) < at <= max(starts) for at in edits)


def _out_of_service(facts: Facts, pods: list[Json]) -> Plan:
    """Without these labels a pod leaves its Services and its ReplicaSet, which starts another."""
    edits = []
    for pod in pods:
        labels = labels_of(pod)
        selectors = [service["spec"].get("selector") or {} for service in facts.snapshot.all("Service")]
        keys = {key for selector in selectors if selector.items() <= labels.items() for key in selector}
        keys |= labels.keys() & {adapter_of(facts.snapshot.owner_of(pod)).revision_label}
        changes = tuple(plans.setting(pod, ("metadata", "labels", key), None) for key in sorted(keys))
        edits.append(Edit(target=Ref.of(pod), changes=changes))
    names = ", ".join(str(edit.target) for edit in edits)
    if (cron := facts.get(facts.snapshot.owner_of(pods[0]))) and cron["kind"] == "CronJob":  # or its next run is back
        changes = tuple(plans.setting(cron, (*_JOB_TEMPLATE, *change.path), None) for change in edits[0].changes)
        edits.append(Edit(target=Ref.of(cron), changes=changes))
    return Plan(summary=f"Take {names} out of service, and keep it for inspection", actions=tuple(edits))


def _narrowed(facts: Facts, service: Json, bad: Json, good: list[Json]) -> Iterator[Plan]:
    """By a label of the good pods' templates, so that their next rollout keeps it. A version would not last."""
    templates = [labels_of(template_of(facts.get(facts.snapshot.owner_of(pod)) or {})) for pod in good]
    for key, value in sorted(templates[0].items()):
        is_lasting = not any(character.isdigit() for character in value) or key.endswith("/instance")
        if is_lasting and all(t.get(key) == value for t in templates) and labels_of(template_of(bad)).get(key) != value:
            summary = f"{Ref.of(service)}: select only {key}={value}, which leaves {Ref.of(bad)} out"
            yield plans.edit(facts, service, [plans.setting(service, (*_SELECTOR, key), value)], summary)
            return


def _is_copy(other: Json, workload: Json) -> bool:
    """Another colour of the same program. A different program might answer too, and pass for a cure."""

    def program(each: Json) -> list[object]:
        containers = pod_spec(each)["containers"]
        return [(c.get("image", "").rsplit(":", 1)[0], *map(c.get, ("name", "command", "args"))) for c in containers]

    longer, shorter = sorted((name_of(other), name_of(workload)), key=len, reverse=True)
    is_sibling = longer.rpartition("-")[0] in (shorter, shorter.rpartition("-")[0] or None)
    return other is not workload and is_sibling and program(other) == program(workload)
