"""Fixtures for every test. Each module in tests/fixtures/ is loaded too, so a new fixture needs no edit here."""

import gc
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import pytest

from stratus.lab import Lab, host
from stratus.tools import home
from stratus.tools.errors import StratusError

pytest_plugins = [f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/[!_]*.py"))]


class SharedLab:
    """The default lab, started at most once for a run and stopped only if the run started it.

    Under xdist only the workers know which tests are selected, and only the controller knows when all have ended.
    They tell each other through files in `notes`.
    """

    def __init__(self, notes: Path) -> None:
        self.lab = Lab()
        self.notes = notes
        self.wanted, self._started, self._failure = notes / "wanted", notes / "started", notes / "failure"

    def start(self) -> str:
        """Have the lab running, or return the reason why it cannot be."""
        if not self._failure.exists():
            try:
                if problems := host.problems():
                    self._failure.write_text(" ".join(problems))
                elif not self.lab.running and self.lab.up():
                    self._started.touch()
            except StratusError as error:
                self._failure.write_text(str(error))
        return self._failure.read_text() if self._failure.exists() else ""

    def finish(self) -> None:
        if self._started.exists():
            self.lab.down()
        shutil.rmtree(self.notes)


SHARED_LAB = pytest.StashKey[SharedLab]()


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        config.stash[SHARED_LAB] = SharedLab(Path(config.workerinput["lab_notes"]))
    else:
        config.stash[SHARED_LAB] = SharedLab(Path(tempfile.mkdtemp(prefix="stratus-tests-")))
        config.add_cleanup(config.stash[SHARED_LAB].finish)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node) -> None:
    node.workerinput["lab_notes"] = str(node.config.stash[SHARED_LAB].notes)


@pytest.hookimpl(tryfirst=True)  # Before -m selects by marker.
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in filter(_uses_lab, items):
        item.add_marker(pytest.mark.lab)


@pytest.hookimpl(tryfirst=True)  # Before a worker reports its collection.
def pytest_collection_finish(session: pytest.Session) -> None:
    gc.freeze()  # every library is loaded by now, and would be searched for garbage again and again
    shared = session.config.stash[SHARED_LAB]
    if any(map(_uses_lab, session.items)) and not (session.config.option.collectonly or session.testsfailed):
        shared.wanted.touch()
        if not hasattr(session.config, "workerinput"):
            shared.start()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node) -> None:
    shared = node.config.stash[SHARED_LAB]
    if shared.wanted.exists():
        shared.start()


def _uses_lab(item: pytest.Item) -> bool:
    return "lab" in getattr(item, "fixturenames", ())


@pytest.fixture(scope="session")
def lab(pytestconfig: pytest.Config) -> Lab:
    """The running lab, shared by all tests."""
    shared = pytestconfig.stash[SHARED_LAB]
    if reason := shared.start():
        if os.environ.get("CI"):
            pytest.fail(f"No lab, and CI may not skip: {reason}", pytrace=False)
        pytest.skip(f"No lab: {reason}")
    return shared.lab


@pytest.fixture
def namespace(lab: Lab) -> Iterator[str]:
    """A new namespace in which pods can be created at once."""
    name = f"test-{uuid.uuid4().hex[:8]}"
    lab.kubectl("create", "namespace", name)
    deadline = time.monotonic() + 60
    while not lab.kubectl("get", "serviceaccount", "default", f"--namespace={name}", "--ignore-not-found"):
        assert time.monotonic() < deadline, f"{name} got no default ServiceAccount"
        time.sleep(0.05)
    yield name
    lab.kubectl("delete", "namespace", name, "--wait=false", "--ignore-not-found")


class Kubectl(Protocol):
    def __call__(self, *arguments: str, stdin: str | None = None, check: bool = True) -> str: ...


@pytest.fixture
def kubectl(lab: Lab, namespace: str) -> Kubectl:
    """Runs the lab's kubectl in the test's namespace, and returns its standard output."""

    def run(*arguments: str, stdin: str | None = None, check: bool = True) -> str:
        return lab.kubectl(f"--namespace={namespace}", *arguments, stdin=stdin, check=check)

    return run


@pytest.fixture(autouse=True)
def stratus_home(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """An empty STRATUS_HOME. The shared lab and the cache stay where they are."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STRATUS_LAB_DIR", str(pytestconfig.stash[SHARED_LAB].lab.directory))
    monkeypatch.setenv("STRATUS_CACHE", str(home.cache()))
    monkeypatch.setenv("STRATUS_HOME", str(path))
    return path
