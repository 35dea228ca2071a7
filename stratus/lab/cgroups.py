"""The node's cgroups. They are children of the supervisor's own, so its limits hold for every pod."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

import tenacity

from stratus.lab import linux

ROOT = Path("/sys/fs/cgroup")


def unified() -> bool:
    """Whether this host uses cgroup v2."""
    return (ROOT / "cgroup.controllers").exists()


def launcher() -> list[str]:
    """What to start the supervisor with.

    Under v2 a cgroup that holds processes cannot give controllers to its children. A shell's cgroup always holds
    some, so the supervisor asks systemd for one of its own.
    """
    if unified() and Path("/run/systemd/system").exists():
        return ["systemd-run", "--scope", "--quiet", "--collect", "--property=Delegate=yes"]
    return []


def own() -> list[Path]:
    """This process's cgroup in each mounted hierarchy."""
    memberships = _memberships()
    if unified():
        return [ROOT / memberships[""]]
    return [ROOT / _mount_name(names) / path for names, path in memberships.items() if _mounted(names)]


def create(groups: Iterable[Path]) -> None:
    for group in groups:
        if unified():
            _delegate(group.parent, leaf="supervisor")
        group.mkdir(exist_ok=True)
        # A new v1 cpuset is empty, and takes no process until it is given processors and memory.
        for name in ("cpuset.cpus", "cpuset.mems"):
            if not unified() and (group / name).exists():
                (group / name).write_text((group.parent / name).read_text())
        # With the default weight, the whole node would get no more CPU than any one busy process beside it.
        for name, weight in (("cpu.shares", "4096"), ("cpu.weight", "400")):
            if (group / name).exists():
                (group / name).write_text(weight)


def join(groups: Iterable[Path]) -> None:
    for group in groups:
        (group / "cgroup.procs").write_text("0")


def remount() -> None:
    """Mount the hierarchies afresh. In a cgroup namespace that makes the node's cgroup the root of each."""
    is_unified, hierarchies = unified(), list(filter(_mounted, _memberships()))
    linux.detach(ROOT)
    if is_unified:
        linux.mount("cgroup2", ROOT, "cgroup2")
        _delegate(ROOT, leaf="init")
        return
    linux.mount("tmpfs", ROOT, "tmpfs")
    for names in hierarchies:
        target = ROOT / _mount_name(names)
        target.mkdir()
        linux.mount("cgroup", target, "cgroup", options=f"none,{names}" if names.startswith("name=") else names)
        if "cpu" in names.split(","):
            # At the root, each thread of the node's programs would weigh half as much as all pods together.
            (target / "init").mkdir(exist_ok=True)
            join([target / "init"])
        if "," in names:
            for name in names.split(","):
                (ROOT / name).symlink_to(target)


@tenacity.retry(
    retry=tenacity.retry_if_exception(lambda error: isinstance(error, OSError) and error.errno == errno.EBUSY),
    wait=tenacity.wait_fixed(0.05),
    stop=tenacity.stop_after_delay(30),
    reraise=True,
)
def remove(groups: Iterable[Path]) -> None:
    """Remove `groups` and their children, waiting for processes that are still dying."""
    for group in groups:
        for path, _, _ in os.walk(group, topdown=False):
            Path(path).rmdir()


def _delegate(group: Path, leaf: str) -> None:
    """Give a v2 cgroup's controllers to its children, first stepping into `leaf` if it holds only this process."""
    if (group / "cgroup.procs").read_text().split() == [str(os.getpid())]:
        (group / leaf).mkdir(exist_ok=True)
        join([group / leaf])
    controllers = (group / "cgroup.controllers").read_text().split()
    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def _memberships() -> dict[str, str]:
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {names: path.lstrip("/") for _, names, path in rows}


def _mount_name(names: str) -> str:
    return names.removeprefix("name=")


def _mounted(names: str) -> bool:
    return bool(names) and (ROOT / _mount_name(names)).is_dir()
