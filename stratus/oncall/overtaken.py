"""Ends what `stratus run` proposed once a later command finds the fault gone, so that it no longer waits.

What `watch` or an approval has taken up is left to `watch`, which also tells the people whom it has paged.
"""

import contextlib
import time

from stratus.agents.context import Context
from stratus.oncall.settings import APPROVAL_EXPIRY
from stratus.oncall.story import GONE, Story
from stratus.oracles.panel import Observation
from stratus.tools.journal.events import JournalError
from stratus.tools.journal.recorder import Recorder


def close_overtaken(context: Context) -> None:
    """By the context's last reading. Never raises: the command's own work is done."""
    if not (journal := context.recorder.journal):
        return
    since = time.time() - APPROVAL_EXPIRY
    with contextlib.suppress(JournalError):
        for closing in journal.events(kinds=("closed",), namespace=context.namespace, since=since):
            story = Story.read(journal, closing.incident) if closing.data["outcome"] == "proposed" else None
            if story and _is_untouched(story, context.reader.context) and _is_gone(story, context.watch.last):
                recorder = Recorder(journal, story.namespace, incident=story.id)
                if story.claim(recorder, "resolve", GONE):
                    recorder.record("closed", GONE, outcome="resolved", advice="")


def _is_untouched(story: Story, cluster: str) -> bool:
    ours = story.command == "run" and story.events[0].data.get("context") == cluster
    return ours and not any(event.kind == "claimed" for event in story.events)


def _is_gone(story: Story, now: Observation) -> bool:
    """This command may have had other oracles and probes, and what it did not look at is not gone."""
    assert story.closing
    read = {str(reading.oracle): reading for reading in now.readings if reading.state == "read"}
    present = {symptom.key for symptom in now.symptoms}
    for key in story.symptom_keys:
        oracle, _, subject = key.partition(":")
        if key in present or oracle not in read or (oracle == "requests" and subject not in read["requests"].watched):
            return False
    return now.at > story.closing.at
