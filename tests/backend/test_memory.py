"""The memory that the driver may use is what is left under the tightest limit of its cgroups."""

import pytest

from equitok.backend.memory import free_memory
from equitok.storage.files import write_files

V1 = "sys/fs/cgroup/memory"


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/",
            "sys/fs/cgroup/memory.max": "900",
            "sys/fs/cgroup/memory.stat": "anon 200\nfile 600",
        },
        {"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/b/memory.max": "max", "sys/fs/cgroup/a/memory.max": "700"},
        {"proc/self/cgroup": "3:cpu:/\n2:memory:/docker/1f", f"{V1}/memory.limit_in_bytes": "700"},
        {
            "proc/self/cgroup": "2:memory:/yarn/1",
            f"{V1}/memory.limit_in_bytes": "9223372036854771712",
            f"{V1}/yarn/1/memory.limit_in_bytes": "1000",
            f"{V1}/yarn/1/memory.stat": "rss 1\ntotal_rss 300",
        },
    ],
)
def test_a_limit_of_either_version_counts(tmp_path, files):
    assert free_memory(tmp_path) > 1 << 20
    write_files(tmp_path, {name: f"{content}\n".encode() for name, content in files.items()})
    assert free_memory(tmp_path) == 700
