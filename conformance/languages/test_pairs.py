"""The same messages go from each language to each."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import arrowdev

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
GO_GUIDE = (ROOT / "docs/guides/go.md").read_text()
LANGUAGES = ["c", "c++", "go", "python"]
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


def run(*command, **options):
    return subprocess.run(
        command, check=True, timeout=600, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def go_program(source, module):
    """Builds it outside the checkout, with the manual's line."""
    (module / "main.go").write_text(source)
    go = os.environ.get("GO", "go")
    run(go, "mod", "init", "example.com/peer", cwd=module)
    (line,) = re.findall(r"^replace .*", GO_GUIDE, re.MULTILINE)
    with (module / "go.mod").open("a") as file:
        print(line.replace("../arrowdev", str(ROOT)), file=file)
    run(go, "build", "-mod=mod", "-o", "peer", cwd=module)
    return module / "peer"


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    source = (HERE / "peers/go/main.go").read_text()
    return {
        "c": [ROOT / "build/peer-c"],
        "c++": [ROOT / "build/peer-cpp"],
        "go": [go_program(source, tmp_path_factory.mktemp("module"))],
        "python": [sys.executable, HERE / "peers/peer.py"],
    }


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
