"""Finishes the undo of a writer that died, without waiting for an alert or for the next writer."""

from stratus.oncall.rounds import Rounds
from stratus.oncall.story import Story
from stratus.tools.errors import StratusError
from stratus.tools.transaction.errors import Blocked, Busy
from stratus.tools.transaction.lock import whoami

CUT_SHORT = "The process that worked on this has stopped."


def rescue(rounds: Rounds) -> bool:
    """Undo what a dead writer left open. Returns whether a transaction is still open, in a live writer's hands.

    Raises `Blocked` while a failed undo waits for a person.
    """
    if rounds.config.watch.mode_of(rounds.namespace) == "observe":
        return False
    unfinished = rounds.operations().undoer().writer().witnesses.unfinished()
    if failed := next((stack for stack in unfinished if stack.state == "undo_failed"), None):
        raise Blocked(f"The undo of {failed.id} in {rounds.namespace} failed.", "See `stratus recover --help`.")
    if not (stack := next((stack for stack in unfinished if stack.state == "open"), None)):
        return False
    try:
        _recover(rounds, Story.read(rounds.journal, stack.incident))
    except Busy:
        return True
    return False


def _recover(rounds: Rounds, story: Story | None) -> None:
    """On the record of the dead writer's own incident, where this journal has it."""
    recorder = rounds.recorder(story)
    undoer = rounds.operations(recorder).undoer()
    with undoer.writer() as writer:
        if not writer.abandoned():
            return
        if not story:
            recorder.record("opened", "Finish what a dead writer left open", command="recover", by=whoami())
        try:
            undone = ", ".join(undoer.recover(writer))
        except StratusError as error:
            recorder.close("undo_failed", error.message, error.remedy)
            raise
        repairing = story and story.command in ("run", "watch")
        recorder.close("escalated" if repairing else "rolled_back", f"{CUT_SHORT} Undid {undone}.", retry=True)
