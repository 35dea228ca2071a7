"""What a host needs in order to run a lab."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

from stratus.lab import cgroups, debian, folder

_OWN_CLUSTER = "or use a cluster of your own (kind, Colima, Docker Desktop) with --context"
_GLIBC = (2, 34)


def problems(directory: Path | None = None) -> list[str]:
    """What this host lacks, each with its remedy. Empty if a lab can start in `directory`, or the default folder."""
    if platform.system() != "Linux":
        return [f"The lab needs Linux, and this is {platform.system()}. Run it in a Linux machine, {_OWN_CLUSTER}."]
    if os.geteuid() != 0:
        return [f"The lab needs root. Run it with sudo, {_OWN_CLUSTER}."]
    return [*_program_problems(), *_kernel_problems(), *_cgroup_problems(), *_disk_problems(folder.locate(directory))]


def _program_problems() -> Iterator[str]:
    if platform.machine() not in debian.ARCHITECTURES:
        yield f"The lab's programs are not built for {platform.machine()}. Use an x86-64 machine, {_OWN_CLUSTER}."
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < _GLIBC:
        yield "The lab's programs need glibc 2.34. Use Debian 12, Ubuntu 22.04, RHEL 9 or something newer."
    for program in ("mount", "unshare"):
        if not shutil.which(program):
            yield f"The lab needs the program {program}. Install util-linux."


def _kernel_problems() -> Iterator[str]:
    probe = ["unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--mount-proc", "true"]
    if shutil.which("unshare") and subprocess.run(probe, capture_output=True, check=False).returncode != 0:
        yield f"This process may not create namespaces. In a container, start it with --privileged, {_OWN_CLUSTER}."
    if not Path("/proc/sys/net/bridge").exists():
        yield "Services need the kernel's bridge filter. Run `modprobe br_netfilter`."
    if not Path("/dev/kmsg").exists():
        yield "The kubelet needs /dev/kmsg. In a container, start it with --privileged."


def _cgroup_problems() -> Iterator[str]:
    groups = cgroups.own()
    if not groups or not all(os.access(group, os.W_OK) for group in groups):
        yield f"The lab cannot create cgroups under {cgroups.ROOT}. In a container, start it with --privileged."
    elif missing := cgroups.missing_controllers():
        yield (
            f"The kubelet needs cgroup controllers that are missing here: {', '.join(missing)}. "
            "Enable them on the kernel's command line, or have this container's runtime delegate them."
        )


def _disk_problems(directory: Path) -> Iterator[str]:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    if next((kinds[path] for path in (directory, *directory.parents) if path in kinds), None) == "overlay":
        yield f"Containers cannot be stored in {directory}, an overlay file system. Set STRATUS_LAB_DIR to a volume."
