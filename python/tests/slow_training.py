"""The loader's tests that import PyTorch afresh, which `make test-training` runs."""

import json
import os
import re
import socket
from pathlib import Path

import pytest

import loading
from loading import Samples, assert_same
from support import ROOT, run


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_other_start_methods_give_the_batches_of_pytorchs_forks(method):
    def epochs(kind):
        loader = kind(
            Samples(7),
            batch_size=3,
            shuffle=True,
            num_workers=1,
            collate_fn=loading.collate_and_cut,
            worker_init_fn=loading.shift_by_worker,
            persistent_workers=True,
            multiprocessing_context="fork" if kind is loading.data.DataLoader else method,
        )
        return [next(iter(loader)), *loader]

    assert_same(epochs)


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    result = run(
        *("-m", "torch.distributed.run", "--nproc-per-node=2"),
        *("--master-addr=127.0.0.1", f"--master-port={port}"),
        *(Path(__file__).with_name("ranks.py"), folder),
        cwd=folder,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"},
    )
    assert result.returncode == 0, result.stderr
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("way", ["by_hand", "lightning_argument", "lightning_hook", "accelerated"])
def test_two_ranks_train_as_with_pytorchs_loader(ranks, way):
    rows = []
    for rank in ranks:
        theirs, ours = rank[way]
        assert (theirs.pop("in_channel"), ours.pop("in_channel")) == ([False], [True])
        assert ours == theirs
        rows += [row for batch in ours["seen"] for row in batch]
    assert sorted(rows) == sorted(2 * list(range(24)))


def test_the_guides_program_runs(tmp_path):
    page = (ROOT / "docs/guides/training.md").read_text()
    (tmp_path / "guide.py").write_text(re.search("```python\n(.*?)```", page, re.S)[1])
    result = run(tmp_path / "guide.py")
    assert (result.returncode, result.stderr) == (0, "")
    losses = [float(line.split()[-1]) for line in result.stdout.splitlines()]
    assert losses[-1] < losses[0] / 10
