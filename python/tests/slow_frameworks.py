"""Loaders that other libraries build, with and without enable(). training.mk runs these."""

import contextlib
import io
import multiprocessing
import os
import tarfile

import numpy as np
import pytest

from loading import data, ours, plain, seed_all, torch
from manual import PROGRAMS
from support import mapping_at, need

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(will create|no accelerator|set_vital):UserWarning"
)
# Where Python's default is a fork server, each worker would otherwise import these again.
multiprocessing.set_forkserver_preload(["slow_frameworks", "timm", "transformers.trainer"])


def assert_same_when_enabled(use):
    """Also checks that the batches of the second run, and only those, came through a channel."""
    outcomes = []
    for transport in contextlib.nullcontext, ours.enable:
        seed_all(0)
        before = ours._context.Context.latest
        with transport():
            kept = use()
        assert kept
        outcomes.append(plain(kept))
        assert (ours._context.Context.latest is not before) == (transport is ours.enable)
    assert "batches took" in ours.report()
    assert outcomes[1] == outcomes[0]


def test_transformers_trainer_resumes_in_mid_epoch(tmp_path):
    transformers = need("transformers")
    rows = torch.randint(50, (24, 8), generator=torch.Generator().manual_seed(0))
    dataset = [{"input_ids": row, "labels": row[0] % 2} for row in rows]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=50, num_attention_heads=1, **sizes)

    def train(checkpoint=None):
        arguments = transformers.TrainingArguments(
            tmp_path,
            per_device_train_batch_size=4,
            num_train_epochs=2,
            save_steps=4,
            dataloader_num_workers=2,
            use_cpu=True,
            disable_tqdm=True,
            report_to="none",
        )
        seed_all(0)
        model = transformers.BertForSequenceClassification(config)
        transformers.Trainer(model, arguments, train_dataset=dataset).train(checkpoint)
        return model.state_dict()

    def use():
        whole, resumed = train(), train(str(tmp_path / "checkpoint-4"))
        assert plain(resumed) == plain(whole)
        return whole

    assert_same_when_enabled(use)


class Pictures(data.Dataset):
    transform = None

    def __len__(self):
        return 12

    def __getitem__(self, index):
        pixels = np.random.default_rng(index).integers(256, size=(40, 40, 3), dtype=np.uint8)
        return self.transform(need("PIL.Image").fromarray(pixels)), index


@pytest.mark.parametrize(
    "options", [{}, {"use_multi_epochs_loader": True, "use_prefetcher": False}]
)
def test_timms_create_loader(options):
    create_loader = need("timm.data").create_loader

    def use():
        cpu = torch.device("cpu")
        loader = create_loader(
            Pictures(), (3, 32, 32), 4, True, num_workers=2, device=cpu, **options
        )
        return [*loader, *loader]

    assert_same_when_enabled(use)


def test_pytorch_geometric_collates_into_the_channel():
    geometric = need("torch_geometric")
    graphs = [
        geometric.data.Data(torch.rand(n, 4096), torch.randint(n, (2, 2 * n)), y=torch.tensor([n]))
        for n in range(5, 15)
    ]
    in_channel = []

    def use():
        batches = list(geometric.loader.DataLoader(graphs, 4, shuffle=True, num_workers=2))
        in_channel.append("arrowdev" in mapping_at(batches[-1].x.data_ptr()))
        return [(type(each), each.to_dict(), each.get_example(1).to_dict()) for each in batches]

    assert_same_when_enabled(use)
    assert in_channel == [False, True]


def test_webdataset(tmp_path):
    webdataset = need("webdataset")
    shards = [str(tmp_path / f"{number}.tar") for number in range(2)]
    for number, shard in enumerate(shards):
        with tarfile.open(shard, "w") as archive:
            for index in range(6 + number):
                np.save(file := io.BytesIO(), np.full(9, 10 * number + index))
                member = tarfile.TarInfo(f"{number}-{index}.npy")
                member.size = file.tell()
                archive.addfile(member, io.BytesIO(file.getvalue()))

    def use():
        samples = webdataset.WebDataset(shards, shardshuffle=False).decode()
        batches = samples.to_tuple("npy", "__key__").batched(2)
        return list(webdataset.WebLoader(batches, batch_size=None, num_workers=2))

    assert_same_when_enabled(use)


def test_the_training_guides_program_feeds_jax(tmp_path):
    need("jax")
    PROGRAMS["training-3"].check(tmp_path, env=os.environ | {"JAX_PLATFORMS": "cpu"})
