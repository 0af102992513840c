"""Each row of the manual's table of endings holds in each language, on both sides."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from programs import LANGUAGES, ROOT, commands, run

import arrowdev
from arrowdev import _abi

# The first words of each row, and the peer's name for it.
ROWS = {
    "Finishes": "finish",
    "Finishes, and then exits with status 3": "finish-exit-3",
    "Fails, with a message": "fail",
    "Is cut short": "cut-short",
    "Exits with status 0 before it has finished": "exit-0",
    "Exits with another status": "exit-3",
    "Is killed, aborts or calls `_exit`": "killed",
    "Is killed before it has claimed a lane": "killed-early",
    "Finds no lane": "no-lane",
    "Has not finished when the creator closes": "shut-down",
    "Sends after the last reader has died": "no-reader",
}
MANUAL = (ROOT / "docs/endings.md").read_text()
TABLE = re.search(r"^\| The writer \|.*?\n\|-.*?\n(.*?)\n\n", MANUAL, re.M | re.S)[1]
ENDINGS = [[cell.strip() for cell in row.split("|")[1:-1]] for row in TABLE.splitlines()]


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    return commands("endings", "go-endings", tmp_path_factory.mktemp("module"))


def statuses(names):
    return [str(getattr(_abi, name)) for name in re.findall(r"[A-Z_]{2,}", names)]


@contextmanager
def started(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def printed(process, lines):
    return [process.stdout.readline().strip() for _ in range(lines)]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("row", ENDINGS, ids=[ROWS[row[0]] for row in ENDINGS])
def test_an_ending(peers, row, language, tmp_path):
    how, writer_gets, reader_gets = ROWS[row[0]], statuses(row[1]), statuses(row[2])
    if language == "go" and row[3]:
        reader_gets = statuses(row[3])
    writer, reader = peers[language], peers[LANGUAGES[LANGUAGES.index(language) - 1]]
    ok, name = statuses("OK"), tmp_path / "channel"
    with arrowdev.Channel(name=name) as channel:
        if how in ("shut-down", "no-reader"):
            with started(*writer, "stay", name) as w, started(*reader, "watch", name) as r:
                assert printed(r, 2) == ok * 2
                channel.close() if how == "shut-down" else r.kill()
                assert r.stdout.read().split() == reader_gets
                assert w.communicate()[0].split() == ok + writer_gets
            return
        if how == "no-lane":
            channel.send(0)
        sent = [] if how == "killed-early" else ok
        assert run(*writer, how, name, check=False).split() == (writer_gets or sent)
        if how == "no-lane":
            channel.finish()
        after = [] if reader_gets == statuses("END") else statuses("END")
        assert run(*reader, "watch", name).split() == ok + sent + reader_gets + after


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_server_hears_clients_of_every_language(peers, language, tmp_path):
    name = tmp_path / "channel"
    with started(*peers[language], "serve", name) as server:
        assert printed(server, 1) == statuses("OK")
        for client, how in zip(LANGUAGES, ["finish", "killed", "finish", "finish"], strict=True):
            assert run(*peers[client], how, name, check=False).split() == statuses("OK")
            heard = statuses("OK PEER_DIED" if how == "killed" else "OK")
            assert printed(server, len(heard)) == heard
        assert server.stdout.read().split() == statuses("END")


def test_the_guides_server_answers_each_of_its_clients(tmp_path):
    guide = (ROOT / "docs/guides/server.md").read_text()
    for source in ("server.py", "client.py", "client.cc"):
        assert (ROOT / "examples/server" / source).read_text() in guide
    examples, name = ROOT / "examples/server", tmp_path / "requests"
    with (
        started(sys.executable, examples / "server.py", name) as server,
        started(sys.executable, examples / "client.py", name) as python,
        started(ROOT / "build/server-client", name) as native,
    ):
        replies = python.communicate()[0] + native.communicate()[0]
        assert server.poll() is None
    assert f"```text\n{replies}```" in guide
