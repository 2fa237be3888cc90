from types import SimpleNamespace

import psutil
import pytest

import voxsift as vs
from voxsift import limits


@pytest.fixture
def container(monkeypatch, tmp_path):
    """The control group of a process on a machine with 8 GB free."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8 * 10**9))
    monkeypatch.setattr(limits, "_CONTAINER", tmp_path)
    return tmp_path


@pytest.mark.parametrize(("limit", "free"), [(None, 8e9), ("max", 8e9), (3 * 10**9, 2e9), (10**11, 8e9)])
def test_a_containers_limit_counts_but_its_file_cache_does_not(container, limit, free):
    if limit:
        (container / "memory.max").write_text(f"{limit}\n")
        (container / "memory.stat").write_text("anon 900000000\nfile 1500000000\nshmem 100000000\n")
    assert limits.free_memory() == free


def test_a_refusal_gives_both_figures(container):
    limits.require_room((1000, 1000, 1000), 8, "Sifting")
    with pytest.raises(vs.InputError, match=r"Sifting needs about 9\.0 GB of memory, and 8\.0 GB is free"):
        limits.require_room((1000, 1000, 1000), 9, "Sifting")


def test_the_size_limit_holds_whatever_is_free(container):
    limits.require_room((1024, 1024, 1024), 0, "Sifting")
    with pytest.raises(vs.InputError, match="size limit"):
        limits.require_room((1024, 1024, 1025), 0, "Sifting")
