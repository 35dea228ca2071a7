"""What keeps `auto` mode from acting alone. A braked plan is proposed, so a person can still say yes.

Nothing is counted in memory: each brake reads the stored incidents or the cluster, and so outlasts restarts.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from stratus.agents.mitigation.attribution import PUT_BACK
from stratus.agents.mitigation.tried import Fault, Tried
from stratus.config.watch import BrakeSettings
from stratus.incidents.state import IncidentState
from stratus.tools.transaction.settings import Policy
from stratus.tools.transaction.step import Approval, Preview
from stratus.watch.authors import why_a_persons, why_anybodys
from stratus.workflow.approvers import Answer, Braked, ProposeOnly, Unattended

HOUR = 3600
PASSING = ("hold", "cooldown", "cap")  # these lift by themselves; the others hand the incident to a person


@dataclass(frozen=True)
class Brakes(ProposeOnly):
    """The approver of one incident in `auto` mode."""

    settings: BrakeSettings
    policy: Policy
    incident: str
    recent: Callable[[], Sequence[IncidentState]]  # in its namespace
    now: Callable[[], float]
    held: bool = False
    asks: str = ""  # why every plan of this incident is for a person to decide

    def approve(self, preview: Preview, fault: Fault | None = None) -> Answer:
        answer = Unattended(self.policy, name="stratus watch in auto mode").approve(preview)
        if not isinstance(answer, Approval):
            return answer
        return next(self._for_people(preview, fault), None) or self.passing() or answer

    def passing(self) -> Braked | None:
        if self.held:
            return Braked("hold", "Writes in this namespace are on hold.")
        if (count := len(self._changes(HOUR))) >= self.settings.max_changes_per_hour:
            return Braked("cap", f"The cap on changes is reached: {count} in the last hour.")
        if self._changes(self.settings.cooldown, but_for=self.incident):
            return Braked("cooldown", "Another incident has only just led to a change here.")
        return None

    def _for_people(self, preview: Preview, fault: Fault | None) -> Iterator[Braked]:
        if self.asks:
            yield Braked("responder", self.asks)
        since, recent = self.now() - self.settings.manual_window, self.recent()
        attempts = [tried for incident in recent for tried in incident.attempts]
        people = [each.by for each in recent if each.command in ("undo", "try") and each.opened_at >= since]
        for name in (*people, *(t.by for t in attempts if t.outcome == "rejected" and t.began_at >= since)):
            yield Braked("responder", f"{name or 'A person'} is working in this namespace.")
        is_put_back = fault is not None and fault.rule == PUT_BACK  # it takes back our own write of a moment ago
        for write in (write for write in preview.writes if write.action.verb != "restart"):  # it takes nothing back
            own = [tried for tried in attempts if write.target in tried.targets and tried.may_have_written]
            ours = [at for tried in own for at in (tried.began_at, tried.ended_at) if at]
            unknown = "" if is_put_back else why_anybodys(write)
            if reason := why_a_persons(write, since, self.settings.manual_managers, ours) or unknown:
                yield Braked("responder", reason)
        repairs = [t for t in self._changes(self.settings.repeat_window) if t.fault == fault and t.was_committed]
        if fault and len(repairs) >= self.settings.max_repeats:
            yield Braked("repeats", f"This fault keeps returning: it has been repaired {len(repairs)} times already.")

    def _changes(self, seconds: float, but_for: str = "") -> list[Tried]:
        attempts = [tried for incident in self.recent() if incident.id != but_for for tried in incident.attempts]
        return [tried for tried in attempts if tried.may_have_written and tried.began_at >= self.now() - seconds]
