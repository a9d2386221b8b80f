"""How much more memory this process may take: what the machine has free, within the limits of its cgroups."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LIMITS = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}
"""For cgroup v2 and v1: the file with the limit, and the line of memory.stat that counts what is not a cache."""


def free_memory(root: Path = Path("/")) -> int:
    """Returns a number of bytes. `root` is where /proc and /sys are."""
    import psutil  # slow to load

    return max(0, min([int(psutil.virtual_memory().available), *_room_in_cgroups(root)]))


def _room_in_cgroups(root: Path) -> Iterator[int]:
    """A limit may be set on the process's own group or on any above it. In a container only the top one is visible."""
    memberships = []
    with suppress(OSError):
        memberships = re.findall(r"(?m)^\d+:(|.*\bmemory\b.*):/(.*)$", (root / "proc/self/cgroup").read_text())
    for controllers, name in memberships:
        mount = root / "sys/fs/cgroup" / ("memory" if controllers else "")
        for group in (mount / each for each in (Path(name), *Path(name).parents)):
            for file, measure in _LIMITS.items():
                with suppress(OSError, ValueError):  # v2 writes "max" for no limit
                    limit, used = int((group / file).read_text()), 0
                    with suppress(OSError, IndexError):
                        used = int(re.findall(rf"(?m)^{measure} (\d+)", (group / "memory.stat").read_text())[0])
                    yield limit - used
