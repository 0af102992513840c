"""What release 0.1.0 stored, and what programs wrote by hand for it."""

import ctypes
import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from arrowdev import _abi, _library, _native

GRID = np.arange(6.0).reshape(2, 3)
BATCH = pa.record_batch({"a": [1, None]})
TABLE = pa.Table.from_batches([BATCH, BATCH])


@pytest.fixture
def stored(tmp_path):
    packed = Path(__file__).parent / "data" / "first-release.arena.gz"
    (tmp_path / "arena").write_bytes(gzip.decompress(packed.read_bytes()))
    (tmp_path / "arena").chmod(0o600)
    return tmp_path / "arena"


def test_a_named_channel_with_unread_items_opens_whole(stored):
    with arrowdev.Channel.attach(stored, 0, allow_pickle=True) as channel:
        assert channel.recv(0) == b"bytes"
        assert channel.recv(0).tobytes() == b"view"
        assert channel.recv(0).tolist() == GRID.T.tolist()
        assert pa.table(channel.recv(0)) == TABLE
        nothing = channel.recv(0)
        assert (nothing.chunks, nothing.layout.names) == ((), ["a"])
        assert pa.table(channel.recv_stream(0)) == TABLE
        with pytest.raises(arrowdev.WriterError, match="bad shard"):
            channel.recv_stream(0).read_all()
        np.testing.assert_equal(channel.recv(0), {"x": GRID, "raw": b"r", "n": 3})
        grid, again, batch, table, buffer = channel.recv(0)
        assert (grid is again, grid.tolist()) == (True, GRID.tolist())
        assert (pa.record_batch(batch), pa.table(table), buffer) == (BATCH, TABLE, b"out of band")
        assert list(channel) == []


@pytest.fixture
def emptied(stored):
    """The stored channel, with nothing unread and its next epoch begun."""
    with arrowdev.Channel.attach(stored, 0) as channel:
        channel.next_epoch()
        yield channel


def send_by_hand(writer, tag, *pieces):
    parts = (_abi.Part * len(pieces))(*(_abi.Part(*_native.locate(p)[:2]) for p in pieces))
    _library.call(_library.c.writer_send, writer._handle, ctypes.byref(parts), len(parts), tag, 0)


def test_an_array_written_by_hand_arrives_on_any_device(emptied, device):
    with emptied as channel, channel.writer() as writer:
        send_by_hand(writer, 2, b"C;2,3;<f8", GRID)
        got = next(channel.to(device))
        assert got.device == device
        assert np.asarray(got if device == "cpu" else got.to("cpu")).tolist() == GRID.tolist()


def test_on_a_new_channel_every_tag_is_the_senders_own():
    with arrowdev.Channel(allow_pickle=False) as channel, channel.writer() as writer:
        for tag in range(12):
            send_by_hand(writer, tag, b"one", b"two")
            send_by_hand(writer, tag, b"alone")
            assert (channel.recv(), channel.recv()) == ([b"one", b"two"], b"alone")


def test_other_tags_are_the_users_and_old_pickles_need_trust(emptied):
    with emptied as channel, channel.writer() as writer:
        send_by_hand(writer, 77, b"one", b"two")
        assert channel.recv() == [b"one", b"two"]
        for tag in (8, 9):
            send_by_hand(writer, tag, b"anything")
            with pytest.raises(arrowdev.PickleRefused):
                channel.recv()


@pytest.mark.parametrize(
    "description",
    [b"C;1;|O", b"C;1;[('a','O')]", b"C;9;|u1", b"C;-2,-4;|u1", b"C;1;[exit()]", b"?;;", b"\xff"],
)
def test_a_wrong_description_is_an_error(emptied, description):
    with emptied as channel, channel.writer() as writer:
        send_by_hand(writer, 2, description, bytes(8))
        with pytest.raises(ValueError, match="malformed"):
            channel.recv()
