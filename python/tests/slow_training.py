"""The loader's tests that import PyTorch afresh, which `make test-training` runs."""

import json
import os
import re
import socket
from pathlib import Path

import pytest

import loading
from loading import Samples, assert_same
from manual import PROGRAMS
from support import run


@pytest.mark.parametrize(("method", "way"), [("spawn", "enable"), ("forkserver", "class")])
def test_other_start_methods_give_the_batches_of_pytorchs_forks(method, way):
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

    assert_same(epochs, way=way)


def test_random_programs_print_and_exit_as_with_pytorchs_loader():
    result = run(Path(__file__).with_name("loader_story.py"), 7)
    assert (result.returncode, result.stderr) == (0, "")
    # The frames of a traceback differ.
    stories = [
        (status, printed, re.sub(r"(?m)^ .*\n", "", said))
        for status, printed, said in map(json.loads, result.stdout.splitlines())
    ]
    assert len(stories) == 14
    assert stories[1::2] == stories[::2]


ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"}


def torchrun():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    master = "--master-addr=127.0.0.1", f"--master-port={port}"
    return "-m", "torch.distributed.run", "--nproc-per-node=2", *master


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    program = Path(__file__).with_name("ranks.py")
    result = run(*torchrun(), program, folder, cwd=folder, env=ON_LOOPBACK)
    assert result.returncode == 0, result.stderr
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("way", ["by_hand", "lightning_argument", "lightning_hook", "accelerated"])
def test_two_ranks_train_as_with_pytorchs_loader(ranks, way):
    rows = []
    for rank in ranks:
        theirs, ours, enabled = rank[way]
        assert [each.pop("in_channel") for each in rank[way]] == [[False], [True], [True]]
        assert ours == enabled == theirs
        rows += [row for batch in ours["seen"] for row in batch]
    assert sorted(rows) == sorted(2 * list(range(24)))


def test_the_readmes_program_runs(tmp_path):
    PROGRAMS["README-1"].check(tmp_path)


def test_the_training_guides_program_learns(tmp_path):
    printed = PROGRAMS["training-1"].check(tmp_path)
    losses = [float(line.split()[-1]) for line in printed.splitlines()]
    assert losses[-1] < losses[0] / 10


def test_the_training_guides_program_for_enable_runs(tmp_path):
    PROGRAMS["training-2"].check(tmp_path)


def test_the_program_for_several_machines_runs_on_two_ranks(tmp_path):
    PROGRAMS["several-machines-1"].check(tmp_path, *torchrun(), env=ON_LOOPBACK)
