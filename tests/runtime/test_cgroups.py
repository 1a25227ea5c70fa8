"""Limits are read from mock cgroup trees, laid out as the kernel's documentation describes them."""

import pytest

from maxent_nlp.runtime import cgroups, memory, parallel

GB = 1 << 30
V2 = "cgroup2 cgroup2 rw,nsdelegate"
V1_UNLIMITED = 9223372036854771712


@pytest.fixture
def machine(tmp_path):
    def machine(membership, mounts, files):
        """Return a mock /proc/self. `mounts` gives each folder's root within its tree, and its kind."""
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"]
        for folder, (root, kind) in mounts.items():
            point = (tmp_path / folder).as_posix().replace(" ", r"\040")
            lines.append(f"30 22 0:26 {root} {point} rw,nosuid shared:4 - {kind}\n")
        (tmp_path / "mountinfo").write_text("".join(lines))
        (tmp_path / "cgroup").write_text(membership)
        return tmp_path

    return machine


def limits(process):
    return cgroups.memory_limit(process), cgroups.cpu_limit(process)


def test_the_least_limit_above_a_nested_group_holds(machine):
    files = {
        "c g/slurm/memory.max": 64 * GB,
        "c g/slurm/cpu.max": "800000 100000",
        "c g/slurm/job_7/memory.max": 2 * GB,
        "c g/slurm/job_7/cpu.max": "250000 100000",
        "c g/slurm/job_7/step_0/memory.max": "max",
        "c g/slurm/job_7/step_0/cpu.max": "max 100000",
        "c g/slurm/job_8/memory.max": GB,  # another job's
    }
    assert limits(machine("0::/slurm/job_7/step_0\n", {"c g": ("/", V2)}, files)) == (2 * GB, 3)


def test_a_container_with_its_own_namespace(machine):
    files = {"cg/memory.max": 4 * GB, "cg/memory.high": 3 * GB, "cg/cpu.max": "50000 100000"}
    assert limits(machine("0::/\n", {"cg": ("/", V2)}, files)) == (3 * GB, 1)


def test_version_1_has_a_tree_for_each_controller(machine):
    mounts = {
        "memory": ("/", "cgroup cgroup rw,memory"),
        "cpu": ("/", "cgroup cgroup rw,cpu,cpuacct"),
        "unified": ("/", V2),
    }
    files = {
        "memory/memory.limit_in_bytes": V1_UNLIMITED,
        "memory/job/memory.limit_in_bytes": GB,
        "memory/job/step/memory.limit_in_bytes": V1_UNLIMITED,
        "cpu/job/cpu.cfs_quota_us": 100000,  # not this process's group in this tree
        "cpu/job/cpu.cfs_period_us": 100000,
        "cpu/user/cpu.cfs_quota_us": 400000,
        "cpu/user/cpu.cfs_period_us": 100000,
        "cpu/user/shell/cpu.cfs_quota_us": -1,
        "cpu/user/shell/cpu.cfs_period_us": 100000,
    }
    membership = "5:memory:/job/step\n4:cpu,cpuacct:/user/shell\n3:cpuset:/job\n1:name=systemd:/job\n0::/job\n"
    assert limits(machine(membership, mounts, files)) == (GB, 4)


@pytest.mark.parametrize(("above", "expected"), [(GB, GB), (V1_UNLIMITED, 2 * GB)])
def test_a_container_that_mounts_only_its_own_subtree(machine, above, expected):
    files = {"m/memory.limit_in_bytes": 2 * GB, "m/memory.stat": f"rss 4096\nhierarchical_memory_limit {above}"}
    process = machine("5:memory:/docker/a1\n", {"m": ("/docker/a1", "cgroup cgroup rw,memory")}, files)
    assert limits(process) == (expected, None)


@pytest.mark.parametrize("membership", ["", "nonsense\n", "0::/../outside\n", "0::/free\n"])
def test_no_limit(machine, membership, tmp_path):
    files = {"cg/free/memory.max": "max", "cg/free/cpu.max": "max 100000", "outside/memory.max": GB}
    assert limits(machine(membership, {"cg": ("/", V2)}, files)) == limits(tmp_path / "no-proc") == (None, None)


def test_the_limits_cap_the_budget_and_the_threads(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limit", lambda: GB // 2)
    monkeypatch.setattr(memory, "_system_limit", memory._system_limit.__wrapped__)
    monkeypatch.setattr(parallel, "_cpu_quota", lambda: 1)
    with memory.memory_limit("8G"):
        assert (memory.allowed_bytes(), parallel.cores()) == (GB // 2, 1)


def test_threads_share_the_budget(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    with memory.memory_limit("100M"):
        assert list(parallel.thread_map(lambda _: memory.allowed_bytes(), range(5))) == [100 << 20] * 5
