"""Reads the namespace's alerts from Prometheus and Alertmanager."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from stratus.oracles.alerts.conditions import narrowed, window_of
from stratus.oracles.labels import about, lasting, namespaces
from stratus.oracles.reading import OracleName, Reading, Symptom
from stratus.oracles.settings import OracleSettings
from stratus.tools.errors import StratusError
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.redact import redact_text
from stratus.tools.telemetry.http import ProxyForbidden
from stratus.tools.telemetry.prometheus import Alert, Alertmanager, Prometheus, Rule, Series

INFO_INHIBITOR = "InfoInhibitor"  # kube-prometheus's rule that keeps alerts of severity `info` from anybody
ALWAYS_ON = ("Watchdog", INFO_INHIBITOR, "DeadMansSwitch")
LOOK_BACK = 3600

_SELECTS = re.compile(r'namespace(_name)?\s*=\s*"[^"]')


class Alerts:
    name: OracleName = "alerts"

    def __init__(
        self, settings: OracleSettings, prometheus: Prometheus | None, alertmanager: Alertmanager | None
    ) -> None:
        self._settings = settings
        self._prometheus = prometheus
        self._alertmanager = alertmanager
        self._was_read = False
        self._recorded: dict[str, str] | None = None
        self._recurring: dict[str, bool] = {}
        self._shown_narrowly: set[str] = set()

    def read(self, snapshot: Snapshot) -> Reading:
        if not self._prometheus and not self._alertmanager:
            return Reading(oracle=self.name, state="not_covered", note="No Prometheus or Alertmanager is configured.")
        try:
            rules = self._prometheus.rules() if self._prometheus else []
            alerts = [a for rule in rules for a in rule.alerts if self._counts(a, snapshot.namespace, rule.query)]
            fading = [alert for rule in rules for alert in self._fading(rule, alerts, snapshot.taken_at)]
            if self._alertmanager:
                known = {rule.name for rule in rules}  # Prometheus has the fresher word on its own rules
                others = [alert for alert in self._alertmanager.alerts() if alert.name not in known]
                alerts += [alert for alert in others if self._counts(alert, snapshot.namespace)]
        except StratusError as error:
            never_allowed = isinstance(error, ProxyForbidden) and not self._was_read
            return Reading(oracle=self.name, state="not_covered" if never_allowed else "unknown", note=str(error))
        if not (rules or self._alertmanager or self._was_read):
            return Reading(oracle=self.name, state="not_covered", note="Prometheus has no alert rules.")
        if rules and all(rule.health == "unknown" for rule in rules):
            return Reading(oracle=self.name, state="unknown", note="Prometheus has not evaluated its rules yet.")
        self._was_read = True
        broken = sorted({rule.name for rule in rules if rule.health == "err"})
        return Reading(
            oracle=self.name,
            symptoms=self._symptoms(alerts, fading, snapshot, rules),
            watched=frozenset(_identity(rule) for rule in rules if not self._ignored(rule.name)),
            unrelated=frozenset(_identity(r) for r in rules if self._is_unrelated(r, alerts, snapshot.namespace)),
            note=f"These rules fail to evaluate: {', '.join(broken)}." if broken else "",
        )

    def _symptoms(
        self, alerts: Iterable[Alert], fading: list[Alert], snapshot: Snapshot, rules: list[Rule]
    ) -> tuple[Symptom, ...]:
        """One for each subject: the alerts of a workload's pods are one symptom, and the oldest live one speaks."""
        symptoms: dict[str, Symptom] = {}
        inhibits = any(rule.name == INFO_INHIBITOR for rule in rules)
        for alert in sorted(alerts, key=lambda alert: (alert in fading, alert.pending, alert.since or 0)):
            if (subject := _subject(alert, snapshot)) not in symptoms:
                summary = redact_text(" ".join(alert.summary.split()))[:300]
                symptoms[subject] = Symptom(
                    oracle="alerts",
                    subject=subject,
                    size=1,
                    detail=summary or ("pending" if alert.pending else "firing"),
                    about=about(alert.labels, snapshot),
                    since=alert.since,
                    pending=alert.pending,
                    fading=alert in fading,
                    inhibited=inhibits and alert.labels.get("severity") == "info",
                    recurring=self._is_recurring(alert, subject),
                    rule=next((_identity(r) for r in rules if r.name == alert.name and alert in r.alerts), ""),
                )
        return tuple(symptoms[subject] for subject in sorted(symptoms))

    def _fading(self, rule: Rule, ours: list[Alert], now: float) -> list[Alert]:
        """The alerts whose condition no longer holds. In any doubt an alert stands."""
        if not self._prometheus or not (alerts := [alert for alert in rule.alerts if alert in ours]):
            return []
        try:
            if self._recorded is None:
                rules = self._prometheus.recording_rules()
                names = Counter(each.name for each in rules)
                self._recorded = {each.name: each.query for each in rules if names[each.name] == 1 and not each.labels}
            if not (narrow := narrowed(rule, self._recorded)):
                return []
            holding = self._prometheus.query(narrow)
            quiet = [alert for alert in alerts if not _is_among(alert, rule, holding)]
            self._shown_narrowly |= {_name(alert) for alert in alerts if alert not in quiet}
            # The short window may hold too few samples to show anything, so it must have shown this alert once.
            if untried := [alert for alert in quiet if _name(alert) not in self._shown_narrowly]:
                window = window_of(rule)
                span = min(now - min(alert.since or now for alert in untried), LOOK_BACK) + 2 * window
                held = self._prometheus.query(f"count_over_time(({narrow})[{span:.0f}s:{window / 2:.0f}s])")
                self._shown_narrowly |= {_name(alert) for alert in untried if _is_among(alert, rule, held)}
        except StratusError:
            return []
        return [alert for alert in quiet if _name(alert) in self._shown_narrowly]

    def _is_recurring(self, alert: Alert, subject: str) -> bool:
        """Prometheus keeps when each alert became active, so that series changes with every new episode."""
        if self._prometheus and subject not in self._recurring:
            labels = ",".join(f"{key}={json.dumps(value)}" for key, value in alert.labels.items() if key.isidentifier())
            try:
                episodes = self._prometheus.query(f"changes(ALERTS_FOR_STATE{{{labels}}}[6h] offset 30m)")
            except StratusError:
                episodes = []
            self._recurring[subject] = any(each.value >= 2 for each in episodes)
        return self._recurring.get(subject, False)

    def _counts(self, alert: Alert, namespace: str, query: str = "") -> bool:
        if self._ignored(alert.name) or alert.labels.get("severity") == "none":
            return False
        if named := namespaces(alert.labels):
            return namespace in named
        selected = re.search(rf'namespace(_name)?\s*=~?\s*"{re.escape(namespace)}"', query)
        return bool(selected) or self._is_marked(alert.labels)

    def _is_unrelated(self, rule: Rule, ours: list[Alert], namespace: str) -> bool:
        """Whether it selects other namespaces by name, and nothing ties it to this one."""
        is_tied = namespace in rule.query or self._is_marked(rule.labels) or namespace in rule.labels.values()
        return not is_tied and bool(_SELECTS.search(rule.query)) and not any(alert in ours for alert in rule.alerts)

    def _is_marked(self, labels: Mapping[str, str]) -> bool:
        marks = self._settings.alert_labels
        return bool(marks) and marks.items() <= labels.items()

    def _ignored(self, name: str) -> bool:
        return name in ALWAYS_ON or any(fnmatchcase(name, pattern) for pattern in self._settings.ignore_alerts)


def _identity(rule: Rule) -> str:
    """With the expression in it, a rule that is edited vanishes like one that is deleted."""
    return f"{rule.name}@{hashlib.sha256(rule.query.encode()).hexdigest()[:6]}"


def _name(alert: Alert) -> str:
    return str(sorted(alert.labels.items()))


def _subject(alert: Alert, snapshot: Snapshot) -> str:
    labels = ", ".join(f"{key}={value}" for key, value in sorted(lasting(alert.labels, snapshot).items()))
    return redact_text(f"{alert.name}{{{labels}}}" if labels else alert.name)


def _is_among(alert: Alert, rule: Rule, samples: Iterable[Series]) -> bool:
    """An alert has the labels of its series, but for those that its rule sets."""
    return any(
        all(
            alert.labels.get(key) == value
            for key, value in sample.labels.items()
            if key not in ("__name__", *rule.labels)
        )
        for sample in samples
    )
