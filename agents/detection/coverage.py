"""What a look at a namespace has checked and what it has not, without which "healthy" says nothing."""

from stratus.agents.detection.incident import Incident
from stratus.oracles.reading import Source, Tally
from stratus.tools.schema import Model


class FailureRate(Model):
    subject: str
    source: Source
    requests: int
    failed: int


class Coverage(Model):
    checked: tuple[str, ...]
    not_checked: tuple[str, ...]
    failure_rates: tuple[FailureRate, ...]  # the highest first
    slow_probes: dict[str, float]  # their median, in seconds

    def describe(self) -> str:
        failing = [
            f"{r.subject} {r.failed} of {r.requests} ({r.failed / r.requests:.1%})"
            for r in self.failure_rates
            if r.failed
        ]
        parts = {
            "Checked": self.checked,
            "Not checked": self.not_checked,
            "Failed, within what is tolerated": failing[:3],
            "Slow": [f"{subject} takes {seconds:.1f} s" for subject, seconds in self.slow_probes.items()],
        }
        return " ".join(f"{title}: {', '.join(items)}." for title, items in parts.items() if items)


def coverage_of(incident: Incident) -> Coverage:
    alerts, requests, health = incident.observation.readings
    counted = [tally for tally in (*incident.probes, *requests.traffic) if tally.requests]

    def of(source: Source) -> list[Tally]:
        return [tally for tally in (*incident.probes, *requests.traffic) if tally.source == source]

    def workloads(source: Source) -> str:
        return _counted(len({tally.about for tally in of(source)}), "workload")

    probes, sent = of("probe"), _counted(sum(tally.requests for tally in of("probe")), "request")
    rate = max((tally.eased_to for tally in probes), default=0)
    eased = f", at {rate:g} requests a second since the app failed under more" if rate else ""
    signals = [
        (health.state == "read", "pods and Services", "pods and Services"),
        (alerts.state == "read", _counted(len(alerts.watched), "alert rule") if alerts.watched else "alerts", "alerts"),
        (probes, f"{_counted(len(probes), 'probe')} ({sent}{eased})", "any request of Stratus's own"),
        (of("readiness"), f"the readiness paths of {_counted(len(of('readiness')), 'Service')}", ""),
        (of("access_log"), f"the access logs of {workloads('access_log')}", "access logs (none was found)"),
        (of("error_log"), f"the error logs of {workloads('error_log')}", "error logs"),
        (of("metrics"), f"the request metrics of {workloads('metrics')}", "request metrics"),
        (not requests.derived, "", "the routes that users call (no probes are configured)"),
    ]
    rates = [FailureRate(**tally.model_dump(include=set(FailureRate.model_fields))) for tally in counted]
    return Coverage(
        checked=tuple(done for seen, done, _ in signals if seen and done),
        not_checked=tuple(gap for seen, _, gap in signals if not seen and gap),
        failure_rates=tuple(sorted(rates, key=lambda rate: -rate.failed / rate.requests)[:20]),
        slow_probes=incident.slow_probes,
    )


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
