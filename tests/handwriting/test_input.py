import shutil
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreason import InputError
from mmreason.tasks.handwriting.augment import Labelled, SymbolBank, distort
from mmreason.tasks.handwriting.ink import ink_from
from mmreason.tasks.handwriting.inkml import parse_inkml
from mmreason.tasks.handwriting.points import point_features, resampled_strokes
from mmreason.tasks.handwriting.reader import read_split
from mmreason.tasks.handwriting.synthetic import generate

POINTS = [[10, 0], [9, 14], [8, 28], [7, 42]]
STROKES = st.lists(st.tuples(st.integers(-500, 500), st.integers(-500, 500)), min_size=1, max_size=12)


def strokes_of(body, start="<ink>"):
    return [stroke.tolist() for stroke in parse_inkml(f"{start}{body}</ink>".encode()).strokes]


def channels(names):
    return "<traceFormat>" + "".join(f'<channel name="{name}"/>' for name in names) + "</traceFormat>"


@pytest.mark.parametrize(
    "body",
    [
        "<trace>10 0, 9 14, 8 28, 7 42</trace>",
        "<trace>\r\n1e1\t0.0,9 14,\r\n8 28,7 42,\r\n</trace>",
        channels("XYF") + "<trace>10 0, 9 14, 8 28, 7 42</trace>",
        channels("TYX") + "<trace>5 0 10, 6 14 9, 7 28 8, 8 42 7</trace>",
        "<trace>10 0 T,'-1'14 F,\"0\"0 *,0 0 ?</trace>",
        "<trace>10 0,'-1'14,* *,!7!42</trace>",
        f'<definitions><context xml:id="a">{channels("YX")}</context><context xml:id="b" contextRef="#a"/>'
        "<trace>1 1</trace></definitions>"
        '<traceGroup contextRef="#b"><trace>0 10, 14 9, 28 8, 42 7</trace></traceGroup>',
        f"<context><inkSource>{channels('XY')}"
        '<channelProperty channel="Y" name="resolution" value="2"/></inkSource>'
        '</context><trace type="penUp">1 1</trace><trace>10 0, 9 28, 8 56, 7 84</trace>',
    ],
)
def test_dialects(body):
    assert strokes_of(body) == strokes_of(body, '\ufeff<ink xmlns="http://www.w3.org/2003/InkML">') == [POINTS]


@given(STROKES.filter(lambda points: len(points) > 2))
def test_difference_coding_round_trips(points):
    first, second = np.diff(points, axis=0), np.diff(points, 2, axis=0)
    coded = ["{} {}".format(*points[0]), "'{}'{}".format(*first[0]), '"{}"{}'.format(*second[0])]
    coded += [f"{x} {y}".replace(" -", "-") for x, y in second[1:]]
    assert strokes_of(f"<trace>{','.join(coded)}</trace>") == [[list(point) for point in points]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<ink><trace>1 2", "not valid XML"),
        (b"<ink/>", "no strokes"),
        (b'<ink><trace id="7">1 2, 3</trace></ink>', "trace 7"),
        (b"<ink><trace>1 nan</trace></ink>", "not a finite number"),
        (b'<!DOCTYPE ink [<!ENTITY a "1 2">]><ink><trace>&a;</trace></ink>', "entities"),
        (b"<ink>" + b"<trace>1 2</trace>" * 1001 + b"</ink>", "at most 1000 strokes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_inkml(content)


def test_only_the_roots_annotation_is_the_truth():
    nested = b'<traceGroup><annotation type="truth">x</annotation></traceGroup><trace>1 2</trace>'
    assert parse_inkml(b"<ink>" + nested + b"</ink>").truth is None
    labels = b'<annotation type="label">a</annotation><annotation type="normalizedLabel">b</annotation>'
    assert parse_inkml(b"<ink>" + labels + nested + b"</ink>").truth == "b"


def test_strokes_as_arrays_and_json():
    xs, ys = zip(*POINTS, strict=True)
    forms = [np.array(POINTS), [[*p, 9] for p in POINTS], [{"x": x, "y": y} for x, y in POINTS], {"x": xs, "y": ys}]
    assert [stroke.tolist() for stroke in ink_from(forms)] == [POINTS] * 4
    for bad in (POINTS, [[[1, 2, 3, 4, 5], [1, 2, 3, 4, 5]]], [[[1, "a"]]], "ink", [[]]):
        with pytest.raises(InputError, match="stroke"):
            ink_from(bad)


@given(st.lists(STROKES, min_size=1, max_size=4), st.sampled_from([2.0**-10, 1.0, 512.0]), st.integers(-(10**6), 10**6))
def test_features_ignore_origin_unit_and_repeated_points(strokes, scale, shift):
    ink = ink_from(strokes)
    moved = [(np.repeat(stroke, 2, axis=0) + shift) * scale for stroke in ink]
    assert np.isfinite(resampled_strokes(ink)).all() and np.isfinite(point_features(ink)[0]).all()
    np.testing.assert_allclose(resampled_strokes(moved), resampled_strokes(ink), atol=1e-6)
    np.testing.assert_allclose(point_features(moved)[0], point_features(ink)[0], atol=1e-6)


def test_point_features_of_a_bar():
    features, strokes = point_features(ink_from([[[0, 5], [3, 5], [6, 5]]]))
    unit = 3**0.5  # a bar of length 6 has a deviation of 6 / √12
    expected = [[-unit, 0, unit, 0, 2 * unit, 0, 1, 0], [0, 0, unit, 0, unit, 0, 1, 0], [unit, 0, 0, 0, 0, 0, 0, 1]]
    np.testing.assert_allclose(features, expected, atol=1e-9)
    assert strokes.tolist() == [0, 0, 0]


def test_labels_and_alignments_come_from_the_inkml(crohme):
    read = {example.id: example for example in read_split(crohme, "train")}
    for i, example in enumerate(generate(40, "TrainINKML/Lab")):
        assert read[f"40_{i}"].gold["tokens"] == example.gold["tokens"]
        assert read[f"40_{i}"].gold["owners"] == (
            example.gold["owners"] if i % 4 else [-1] * len(example.gold["owners"])
        )


def test_splits(crohme, tmp_path):
    root = shutil.copytree(crohme, tmp_path / "CROHME")
    shutil.copytree(crohme / "TestEM2014GT", root / "extra" / "sample" / "train")
    assert [len(read_split(root, split)) for split in ("train", "holdout", "2013", "2014", None)] == [42, 5, 5, 6, 6]
    (root / "test2014_caption.txt").write_text("6_0\t\\int \\limits x\r\n")
    assert (
        read_split(root, "2014")[0].gold
        == read_split(root / "TestEM2014GT", None)[0].gold
        == {"tokens": [r"\int", "x"]}
    )
    with pytest.raises(InputError, match="no split '2019'"):
        read_split(root, "2019")
    with pytest.raises(InputError, match="no split 'train'"):
        read_split(root / "TestEM2014GT", "train")


@pytest.mark.parametrize(
    ("name", "split"), [("val/CROHME2016_test", "2016"), ("TestSet2019", "2019"), ("my_tests", "test")]
)
def test_a_test_set_never_trains_or_validates(crohme, tmp_path, name, split):
    shutil.copytree(crohme / "TrainINKML", tmp_path / "data" / "inks")
    shutil.copytree(crohme / "TestEM2014GT", tmp_path / "data" / name)
    train, holdout, test = (len(read_split(tmp_path / "data", s)) for s in ("train", "holdout", split))
    assert (train + holdout, test) == (42, 6)


def test_any_folder_is_split_into_train_and_holdout(crohme):
    train, holdout, whole = ({e.id for e in read_split(crohme / "TrainINKML", s)} for s in ("train", "holdout", None))
    assert holdout and not train & holdout and train | holdout == whole


def test_swapped_symbols_carry_their_labels():
    words = ["x", "c", "^"]
    cross, hook = np.zeros((2, 20, 2), np.float32), np.zeros((1, 20, 2), np.float32)
    inks = [Labelled(np.concatenate([cross, cross + 1]), [0, 2, 0], [0, 0, 2, 2]), Labelled(hook, [1], [0])] * 10
    swapped = [SymbolBank(inks, words).swap(ink, 1.0, Random(seed)) for seed, ink in enumerate(inks)]
    assert {tuple(ink.targets) for ink in swapped} == {(0, 2, 0), (1, 2, 1), (0,), (1,)}
    for ink in swapped:
        assert len(ink.strokes) == len(ink.owners)
        assert [ink.owners.count(i) for i in range(len(ink.targets))] == [(2, 1, 0)[token] for token in ink.targets]


def test_distortion_moves_ink_a_little():
    strokes = resampled_strokes(generate(1, "x")[0].inputs["strokes"]).astype(np.float32)[None]
    np.testing.assert_allclose(distort(strokes, 0.0, np.random.default_rng(0)), strokes, atol=1e-6)
    assert 0.9 < np.corrcoef(distort(strokes, 1.0, np.random.default_rng(0)).ravel(), strokes.ravel())[0, 1] < 0.9999
