"""How many cores a process may use."""

import pytest

from equitok.runtime import batches


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_quota_is_read_from_either_version_of_cgroups(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert batches.cpu_quota(tmp_path) == cores


def test_a_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr(batches, "cpu_quota", lambda: 1)
    assert batches.usable_cores() == 1
