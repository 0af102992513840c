"""The same messages go from each language to each."""

import os
import re
import sys

import pytest
from programs import GO_GUIDE, LANGUAGES, ROOT, commands, go_program, run

import arrowdev

EXPECTED = """\
batch 1:a -1:bc
batch 2:a -2:bc
batch 3:a -3:bc
batch 4:a -4:bc
batch 5:a -5:bc
failure disk error
x float32 | 0.5 1 2 | 3 4 5
y int16 | 1 3 | -2 -4
step 7
rate 0.25
split train
"""


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    return commands("peer", "go", tmp_path_factory.mktemp("module"))


@pytest.mark.parametrize("receiver", LANGUAGES)
@pytest.mark.parametrize("sender", LANGUAGES)
def test_batches_streams_a_failure_and_tensors_arrive(peers, sender, receiver, tmp_path):
    name = tmp_path / "channel"
    with arrowdev.Channel(1 << 20, name=name):
        run(*peers[sender], "send", name)
        printed = run(*peers[receiver], "receive", name)
    assert re.sub(r"failure .*disk error.*", "failure disk error", printed) == EXPECTED


def test_the_go_guides_program_prints_what_it_says(tmp_path):
    source, output = re.search(r"```go\n(.*?)```\n\n```text\n(.*?)```", GO_GUIDE, re.S).groups()
    assert run(go_program(source, tmp_path)) == output


def test_the_c_plus_plus_loader_feeds_pytorch():
    if "torch" not in os.environ.get("ARROWDEV_REQUIRE", ""):
        pytest.importorskip("torch")
    printed = run(sys.executable, ROOT / "examples/cpp_loader.py", ROOT / "build/cpp-loader")
    assert printed.startswith("200 batches; the weights are 2.0, -3.0")
