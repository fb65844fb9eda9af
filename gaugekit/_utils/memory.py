"""How much more memory this process can take."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of Linux's control groups: the limit, the use, and the page cache within that.
_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def free_bytes() -> int:
    """Return the least of what the machine, the process's limits and its container have left."""
    return max(0, min(psutil.virtual_memory().available, *_under_limits(), *_in_container(), 2**62))


def _under_limits() -> Iterator[int]:
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for limit, size in [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]:
            if (cap := process.rlimit(limit)[0]) > 0:
                yield cap - size


def _in_container() -> Iterator[int]:
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, kind, path = line.split(":", 2)
        if kind not in _FILES:
            continue
        limit, usage, cached = _FILES[kind]
        own = Path(path.lstrip("/"))
        for folder in (_GROUPS / kind / group for group in [own, *own.parents]):
            with suppress(OSError, ValueError):  # no such group here, or its limit is "max"
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stats = map(str.split, (folder / "memory.stat").read_text().splitlines())
                yield left + sum(int(size) for name, size in stats if name in cached)
