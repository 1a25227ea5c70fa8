"""The limits that Linux control groups put on this process, as Docker, Kubernetes, Slurm and systemd set them.

A limit may be on the process's own group or on any group above it, and the least of them holds. Version 1 has a tree of
groups for each controller, and version 2 has one tree for all. A machine may mount both.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
# Past memory.high the kernel stalls a process, and past the others it kills it. The last is version 1's.
_MEMORY_FILES = "memory.max", "memory.high", "memory.limit_in_bytes"
# A line is "number:controllers:path". Version 2 names no controllers.
_MEMBERSHIP = re.compile(r"^\d+:([^:\n]*):(.*)$", re.MULTILINE)
# A line is "id parent device root mount-point ... - type source options". A container may mount only a subtree.
_MOUNT = re.compile(r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S* (\S+)$", re.MULTILINE)


def memory_limit(process: Path = _PROCESS) -> int | None:
    """Return the bytes that the process's groups allow, or None if they set no limit."""
    limits = []
    for group in _groups(process, "memory"):
        limits += [limit for name in _MEMORY_FILES for limit in _numbers(_read(group / name))]
        # Version 1 also reports the least limit above a group, which a container may have no other way to see.
        limits += map(int, re.findall(r"^hierarchical_memory_limit (\d+)", _read(group / "memory.stat"), re.MULTILINE))
    return min(limits, default=None)


def cpu_limit(process: Path = _PROCESS) -> int | None:
    """Return how many cores' worth of time the process's groups allow, rounded up, or None if they set no quota."""
    limits = []
    for group in _groups(process, "cpu"):
        text = _read(group / "cpu.max") or f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
        match _numbers(text):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits, default=None)


def _groups(process: Path, controller: str) -> Iterator[Path]:
    """Yield the folders of the process's group and of those above it, in each tree that may have this controller."""
    memberships = _MEMBERSHIP.findall(_read(process / "cgroup"))
    paths = {name: PurePosixPath(path) for names, path in memberships for name in names.split(",")}
    for root, mount_point, kind, options in _MOUNT.findall(_read(process / "mountinfo")):
        path = paths.get("" if kind == "cgroup2" else controller)
        if path is None or (kind == "cgroup" and controller not in options.split(",")):
            continue
        if path.is_relative_to(_unescaped(root)) and ".." not in path.parts:
            group = path.relative_to(_unescaped(root))
            yield from (Path(_unescaped(mount_point), part) for part in (group, *group.parents))


def _unescaped(path: str) -> str:
    """Undo the octal escapes with which mountinfo writes spaces and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _numbers(text: str) -> list[int]:
    """Return the positive numbers in a text. "max" and -1, which stand for no limit, are left out."""
    return [int(word) for word in text.split() if word.isdecimal() and int(word)]


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape")
    except OSError:
        return ""
