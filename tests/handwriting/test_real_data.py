from functools import cache

import numpy as np
import pytest

import mmreason
from mmreason.tasks.handwriting.points import point_features
from mmreason.tasks.handwriting.reader import read_captions, read_ink_file, read_split


@pytest.fixture(scope="module")
def root(real_data):
    return real_data / "handwriting"


@cache
def without_captions(folder):
    return [read_ink_file(path) for path in folder.rglob("*.inkml")]


@pytest.mark.parametrize(
    ("folder", "name"), [("TrainINKML", "train"), ("TestEM2014GT", "test2014"), ("TEST2016_INKML_GT", "test2016")]
)
def test_labels_agree_with_the_published_captions(root, folder, name):
    captions = read_captions(root / f"{name}_caption.txt")
    agreeing = sum(
        example.gold is not None and example.gold["tokens"] == captions[example.id]
        for example in without_captions(root / folder)
    )
    assert agreeing >= 0.98 * len(captions)


def test_only_the_two_known_files_are_unusable(root):
    assert {e.id for e in without_captions(root / "TrainINKML") if e.fault} == {"MfrDB0104", "MfrDB3088"}
    assert [len(read_split(root, split)) for split in ("2013", "2014", "2016")] == [671, 986, 1147]


def test_alignments_agree_with_taps(root):
    agreements = []
    for example in without_captions(root / "TrainINKML"):
        if example.gold:
            lines = (root / "extra" / "on-align-train" / f"{example.id}.align").read_text().splitlines()
            rows = [line.split() for line in lines if not line.startswith(r"\limits")]
            if [row[0] for row in rows] == example.gold["tokens"]:
                ours = [[s for s, owner in enumerate(example.gold["owners"]) if owner == i] for i in range(len(rows))]
                agreements += [
                    sorted(map(int, row[1:])) == o for row, o in zip(rows, ours, strict=True) if row[1:] != ["-1"]
                ]
    assert len(agreements) > 80_000 and np.mean(agreements) > 0.98


def test_point_features_equal_taps_where_the_same_points_are_kept(root):
    equal = 0
    for example in without_captions(root / "TestEM2014GT"):
        theirs = np.delete(np.loadtxt(root / "extra" / "on-ascii-test" / f"{example.id}.ascii", ndmin=2), 6, axis=1)
        ours = point_features(example.inputs["strokes"])[0]
        assert ours[:, 7].sum() == theirs[:, 7].sum()
        equal += ours.shape == theirs.shape and np.abs(ours - theirs).max() < 1e-4
    assert equal >= 809


def test_other_producers_files(root):
    read = {path.name: read_ink_file(path) for path in (root / "extra" / "other_producers").rglob("*.*ml")}
    assert [name for name, example in read.items() if example.fault] == ["bool_trace.xml"]
    # The file begins 7464 13670,'37'-40,"16"-18,7-19, in thousandths of a centimetre.
    expected = [[7464, 13670], [7501, 13630], [7554, 13572], [7614, 13495]]
    np.testing.assert_allclose(read["correct.xml"].inputs["strokes"][0][:4] * 1000, expected)


def test_mathwriting_trains_without_segmentation(root, tmp_path):
    data = root / "extra" / "mathwriting"
    model = mmreason.fit(
        "handwriting", data, overrides=["train.steps=3", "validations=1", "search.max_length=8"], out=tmp_path
    )
    assert model.evaluate(data)["n"] == 100


@pytest.mark.parametrize(("split", "target"), [("2014", 66), ("2016", 64)])
def test_the_shipped_model_gives_the_committed_results(root, repository, shipped, split, target):
    committed = mmreason.score(
        "handwriting", root, repository / "tasks" / "handwriting" / "results" / f"{split}.txt", split
    )
    assert shipped.evaluate(root, split)["exprate"] == pytest.approx(committed["exprate"], abs=0.3)
    assert committed["exprate"] >= target
