"""Objects of packages that are slow to install or import, which `make test-training` has."""

import datasets
import pytest
import torch
import transformers

import arrowdev
from support import MIB, counted, passed


@pytest.mark.parametrize("keep_types", [False, True])
def test_a_hugging_face_dataset_arrives_whole(keep_types):
    sent = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [0, 1, 0]})
    sent = sent.cast_column("label", datasets.ClassLabel(names=["no", "yes"])).select([2, 1])
    got = passed({"train": sent}, keep_types=keep_types)["train"]
    assert (type(got), got.features, got[:]) == (datasets.Dataset, sent.features, sent[:])
    assert passed(sent, keep_types=keep_types).map(lambda row: row)[:] == sent[:]


def encoding():
    tokens = torch.arange(MIB).reshape(8, -1)
    return transformers.BatchEncoding({"input_ids": tokens, "attention_mask": tokens > 3})


def test_a_batch_encodings_tensors_are_copied_once():
    sent = encoding()
    with counted() as rise:
        got = passed(sent, None)
    assert type(got) is transformers.BatchEncoding
    assert all(torch.equal(got[name], sent[name]) for name in sent)
    assert rise["bytes_host_to_host"] // MIB == 9


def test_a_batch_encodings_tensors_move_to_a_device(device):
    sent = encoding()
    with arrowdev.Channel() as channel:
        channel.send(sent)
        got = next(channel.to(device))
    assert type(got) is transformers.BatchEncoding
    assert str(got.input_ids.device) == device
    assert torch.equal(torch.from_dlpack(got.input_ids.to("cpu")), sent.input_ids)
