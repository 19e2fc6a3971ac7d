"""Tests of `checkthat.inference.device`."""

import os

import pytest
import torch
from helpers import write_file

from checkthat import CheckThatError
from checkthat.inference import device, distributed
from checkthat.models.registry import select_default_recipe


@pytest.fixture
def mock_accelerator(monkeypatch):
    """Return a function that gives torch an accelerator, whose first operation may fail."""

    def install(device_type, error_message=None, memory=80e9):
        def create_ones(size, device):
            if error_message:
                raise RuntimeError(f"{error_message}\nand further lines")
            return torch.zeros(size)

        accelerator = torch.device(device_type)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **options: accelerator)
        monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
        monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (memory, memory))
        monkeypatch.setattr(torch, "ones", create_ones)
        device.choose_device.cache_clear()

    monkeypatch.delenv("ACCELERATE_USE_CPU", raising=False)
    yield install
    device.choose_device.cache_clear()


@pytest.mark.parametrize(
    ("hardware", "expected_device", "expected_recipe", "cause"),
    [
        (["cuda"], "cuda:0", "gpu", None),
        (["cuda", None, 8e9], "cuda:0", "cpu", None),
        (["cuda", "no kernel image"], "cpu", "cpu", "no kernel image"),
        (["mps"], "cpu", "cpu", "mps"),
    ],
)
def test_choose_device_uses_gpu_only_if_it_computes(
    mock_accelerator, caplog, hardware, expected_device, expected_recipe, cause
):
    mock_accelerator(*hardware)
    assert str(device.choose_device()) == expected_device
    assert select_default_recipe() == expected_recipe
    assert [cause in message for message in caplog.messages] == ([True] if cause else [])


def test_choose_device_local_rank_selects_gpu(mock_accelerator, monkeypatch):
    mock_accelerator("cuda")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert str(device.choose_device()) == "cuda:1"


def test_choose_device_unusable_named_device_raises(mock_accelerator):
    mock_accelerator("cuda", "no kernel image")
    with pytest.raises(CheckThatError, match=r"'cuda'.*no kernel image"):
        device.choose_device("cuda")


@pytest.mark.parametrize(
    ("cgroup_files", "thread_limit", "expected"),
    [
        ({}, "", 64),
        ({"cpu.max": "max 100000\n"}, "", 64),
        ({"cpu.max": "250000 100000\n"}, "", 3),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, "8", 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, "8,2", 8),
    ],
)
def test_limit_threads_applies_quota_and_restores_thread_count(
    tmp_path, monkeypatch, cgroup_files, thread_limit, expected
):
    for name, content in cgroup_files.items():
        write_file(tmp_path / name, content)
    monkeypatch.setattr(distributed, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setenv("OMP_NUM_THREADS", thread_limit)
    thread_counts = []
    monkeypatch.setattr(torch, "get_num_threads", lambda: 128)
    monkeypatch.setattr(torch, "set_num_threads", thread_counts.append)
    with device.limit_threads():
        assert thread_counts == [expected]
    assert thread_counts == [expected, 128]
