import io
import json
import shutil
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from mmreason import InputError
from mmreason.data.batches import bucketed_epoch, grouped_epoch, pad, sorted_batches
from mmreason.data.cache import encode_cached
from mmreason.data.files import read_json, replacing
from mmreason.data.images import letterbox, open_picture
from mmreason.data.sources import local_path
from mmreason.data.vocabulary import Vocabulary
from mmreason.engine.task import make_task
from mmreason.schema import Stage


@given(st.lists(st.integers(1, 99), min_size=1, max_size=200), st.integers(1, 20), st.integers(1, 9), st.booleans())
def test_an_epoch_has_every_example_once(lengths, size, bucket, even):
    batches = bucketed_epoch(lengths, Stage(batch_size=size, bucket=bucket, even_lengths=even), [0])
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert len(batches) == -(-len(lengths) // size) and all(batches)
    assert even or max(map(len, batches)) <= size


def test_buckets_cut_padding_and_epochs_differ():
    lengths = np.random.default_rng(0).integers(1, 100, 2000).tolist()
    first = bucketed_epoch(lengths, Stage(batch_size=32), [0, 0])
    assert sum(len(batch) * max(lengths[i] for i in batch) for batch in first) < 1.2 * sum(lengths)
    assert (
        first
        == bucketed_epoch(lengths, Stage(batch_size=32), [0, 0])
        != bucketed_epoch(lengths, Stage(batch_size=32), [0, 1])
    )


def test_even_batches_have_about_the_same_summed_length():
    lengths = np.random.default_rng(0).integers(1, 100, 2000).tolist()
    batches = bucketed_epoch(lengths, Stage(batch_size=50, bucket=40, even_lengths=True), [0])
    assert [sum(lengths[i] for i in batch) for batch in batches] == pytest.approx([sum(lengths) / 40] * 40, abs=100)


@given(st.lists(st.integers(1, 500), max_size=60), st.integers(1, 16))
def test_prediction_batches_are_bounded(lengths, size):
    batches = sorted_batches(dict(enumerate(lengths)), size, 24)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(b) == 1 or len(b) * max(24, *(lengths[i] for i in b)) <= size * 24 for b in batches)


def test_a_saved_vocabulary_keeps_its_ids_and_is_a_tokenizers_file(tmp_path):
    Vocabulary(["z", "${a}", "é"]).save(tmp_path / "tokenizer.json")
    assert Vocabulary.load(tmp_path / "tokenizer.json").ids(["é", "z", "${a}", "new"]) == [5, 3, 4, 1]
    assert isinstance(Tokenizer.from_file(str(tmp_path / "tokenizer.json")).model, WordLevel)


def test_padding():
    assert pad([[[1], [2]], [[3, 4]]], fill=-1).tolist() == [[[1, -1], [2, -1]], [[3, 4], [-1, -1]]]


def test_the_cache_is_reused_until_a_file_or_a_setting_changes(geometry_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(geometry_folder, tmp_path / "data")
    monkeypatch.setenv("MMREASON_CACHE", str(tmp_path / "cache"))

    def table(*overrides):
        task = make_task("geometry", "paper", overrides)
        path = encode_cached(task.encoding_class(), task.config, task.read(folder, "train")).rows.cache_files[0][
            "filename"
        ]
        return path, (tmp_path / path).stat().st_mtime_ns

    tables = [table()]
    assert table("train.lr=0.5") == tables[0]
    tables.append(table("model.structure=false"))
    for picture in (folder / "Diagram").iterdir():
        Image.new("L", (9, 9)).save(picture)
    tables.append(table())
    train = folder / "PGPS9K" / "train.json"
    train.write_text(train.read_text().replace("Find", "Determine"))
    assert len({*tables, table()}) == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"a": 1, "a": 2}', "'a' twice"), (b'{"a": ', "not valid JSON.*line 1"), (b"\xff\xfe{", "not UTF-8")],
)
def test_bad_json_is_named(tmp_path, content, cause):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.json.*{cause}"):
        read_json(tmp_path / "bad.json")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "file") as draft:
        draft.write_text("new")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_as_its_folder(geometry_folder, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "data", kind, geometry_folder.parent)
    read = make_task("geometry").read
    assert [e.gold for e in read(local_path(archive), "test")] == [e.gold for e in read(geometry_folder, "test")]


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "bad.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    with pytest.raises(InputError, match="cannot unpack"):
        local_path(tmp_path / "bad.tar")


@contextmanager
def serving(bodies, length):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(bodies.pop(0))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/data.json"
        server.shutdown()


def test_a_cut_download_is_refused_and_a_whole_one_is_kept(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    body = json.dumps(list(range(100))).encode()
    with serving([body[:50], body], len(body)) as url:
        with pytest.raises(InputError, match="cannot download"):
            local_path(url)
        assert local_path(url).read_bytes() == body
    assert local_path(url).read_bytes() == body


def test_pictures_come_out_upright_on_white(tmp_path):
    assert open_picture(Image.new("RGBA", (2, 2), (0, 0, 0, 0))).getpixel((0, 0)) == (255, 255, 255)
    assert open_picture(Image.new("I;16", (2, 2), 257 * 100)).getpixel((0, 0)) == (100, 100, 100)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("CMYK", (40, 20)).save(tmp_path / "turned.jpg", exif=exif)
    pixels = np.array(letterbox(open_picture(tmp_path / "turned.jpg"), 8))
    assert pixels[0, :, 0].tolist() == [0, 0, 255, 255, 255, 255, 0, 0]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=80), st.integers(1, 12), st.integers(2, 20), st.integers(1, 4))
def test_grouped_batches_hold_every_example_once(groups, size, together, bucket):
    stage = Stage(batch_size=size, together=together, bucket=bucket)
    batches = grouped_epoch([10 * group for group in groups], groups, stage, (0, 0))
    assert sorted(index for batch in batches for index in batch) == list(range(len(groups)))
    assert len(batches) == -(-len(groups) // size) and all(batches)


def test_a_small_group_stays_in_one_batch():
    groups = [index % 20 for index in range(160)]
    batches = grouped_epoch(groups, groups, Stage(batch_size=32, together=8), (1, 0))
    assert [len({groups[index] for index in batch}) for batch in batches] == [4] * 5
