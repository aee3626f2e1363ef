"""Word pieces, tables of records, and word vectors."""

import json
import struct

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from mmreason import InputError
from mmreason.data.pieces import PieceTokenizer, windows
from mmreason.data.records import read_records
from mmreason.data.vectors import WordVectors, subword_buckets
from mmreason.engine.report import means_with_intervals


@given(st.integers(1, 3000), st.integers(2, 600))
def test_windows_own_every_piece_once_and_fit(length, room):
    parts = windows(length, room)
    assert [i for _, owned in parts for i in range(length)[owned]] == list(range(length))
    for seen, owned in parts:
        assert 0 <= seen.start <= owned.start and owned.stop <= seen.stop <= min(length, seen.start + room)


def test_frames_equal_the_librarys(encoder_folder, tmp_path):
    PieceTokenizer.learn(str(encoder_folder), []).save(tmp_path)
    ours, theirs = PieceTokenizer.load(tmp_path), AutoTokenizer.from_pretrained(encoder_folder).backend_tokenizer
    for texts in [("How many yards?",), ("How many yards?", "The sign says 12.")]:
        framed, expected = ours.frame(*(ours.split(text).ids for text in texts)), theirs.encode(*texts)
        assert (framed.ids.tolist(), framed.types.tolist()) == (expected.ids, expected.type_ids)
        assert framed.starts == [expected.sequence_ids.index(i) for i in range(len(texts))]
    assert str(encoder_folder) not in (tmp_path / "text_encoder.json").read_text()


def test_a_missing_encoder_is_one_clear_error(tmp_path):
    with pytest.raises(InputError, match="cannot open the pretrained model"):
        PieceTokenizer.learn(str(tmp_path), [])


def test_every_kind_of_table_gives_the_same_rows(tmp_path):
    rows = [{"question": "a b", "n": 1}, {"question": "é", "n": 2}]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\r\n\r\n" for row in rows)
    for name, text in {"a.json": json.dumps(rows, indent=1), "b.JSONL": lines, "c.json": "\ufeff" + lines}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    table = pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, tmp_path / "d.parquet")
    with pyarrow.ipc.new_stream(tmp_path / "e.arrow", table.schema) as writer:
        writer.write(table)
    assert [read_records(file) for file in tmp_path.iterdir()] == [rows] * 5
    (tmp_path / "f.jsonl").write_text('{"n": 1}\n\n{"n": \n')
    with pytest.raises(InputError, match="line 3"):
        read_records(tmp_path / "f.jsonl")


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_text_vectors(tmp_path, header):
    (tmp_path / "v.txt").write_text(f"{header}the 1 2\ncafé 3.5 -4 \r\nsign 5 6", encoding="utf-8")
    vectors = WordVectors(tmp_path / "v.txt")
    assert [vectors.get(word).tolist() for word in ("café", "sign", "the")] == [[3.5, -4], [5, 6], [1, 2]]
    assert vectors.get("exit") is None


def test_subword_hashes_are_fnv1a_over_signed_bytes():
    assert subword_buckets("a", 2**32, [1]) == [0xE40C292C]  # FNV-1a's published value for "a"
    assert len(subword_buckets("where", 10, [3])) == 5
    signed = (((2166136261 ^ 0xFFFFFFC3) * 16777619 % 2**32) ^ 0xFFFFFFA9) * 16777619 % 2**32
    assert subword_buckets("é", 2**32, [1]) == [signed]


def test_fasttext_averages_a_word_and_its_subwords(tmp_path):
    words, matrix = ["exit", "café"], np.random.default_rng(0).normal(size=(52, 4)).astype("<f4")
    header = struct.pack("<14id3i2q", 793712314, 12, 4, 5, 5, 1, 5, 1, 2, 2, 50, 3, 6, 100, 1e-4, 2, 2, 0, 9, -1)
    entries = b"".join(word.encode() + b"\0" + struct.pack("<qb", 256, 0) for word in words)
    (tmp_path / "v.bin").write_bytes(header + entries + struct.pack("<?2q", False, 52, 4) + matrix.tobytes())
    vectors = WordVectors(tmp_path / "v.bin")
    for word, own in [("café", [1]), ("exits", [])]:
        assert vectors.get(word) == pytest.approx(matrix[own + [2 + b for b in subword_buckets(word, 50)]].mean(0))
    (tmp_path / "cut.bin").write_bytes((tmp_path / "v.bin").read_bytes()[:-9])
    with pytest.raises(InputError, match=r"cut\.bin"):
        WordVectors(tmp_path / "cut.bin")


def test_an_interval_counts_clusters_not_their_copies():
    values = np.random.default_rng(0).random(50)
    spread = 1.959964 * 100 * values.std(ddof=1) / 50**0.5
    for copies in (1, 7):
        scores = means_with_intervals([{"f1": v} for v in values] * copies, list(map(str, range(50))) * copies)
        assert scores["interval"]["f1"] == pytest.approx(100 * values.mean() + np.array([-spread, spread]), abs=0.01)
