from random import Random

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from mmreason.data.batches import length_mask
from mmreason.engine.task import make_task
from mmreason.nn.sequences import Packing
from mmreason.tasks.handwriting.augment import Labelled, reorder
from mmreason.tasks.handwriting.grafts import PartBank
from mmreason.tasks.handwriting.grammar import is_well_formed, levels
from mmreason.tasks.handwriting.raster import SIDE, StrokePictures, draw
from mmreason.tasks.handwriting.synthetic import generate


def line(start, end):
    return np.linspace(start, end, 20, dtype=np.float32)


@pytest.fixture(scope="module")
def inks_and_words():
    task, examples = make_task("handwriting"), generate(150, "grafts")
    encoding = task.encoding_class().learn(task.config, examples)
    rows = [encoding.encode(example.inputs, example.gold) for example in examples]
    return list(map(encoding._labelled, rows)), encoding.vocabulary.words


def test_a_grafted_ink_is_well_formed_and_every_written_token_has_strokes(inks_and_words):
    inks, words = inks_and_words
    bank, random = PartBank(inks, words), Random(0)
    grafted = [bank.graft(ink, random) for ink in inks]
    assert len({tuple(ink.targets) for ink in grafted} - {tuple(ink.targets) for ink in inks}) > 50
    for ink in grafted:
        tokens = [words[token] for token in ink.targets[:-1]]
        assert is_well_formed(tokens) and len(ink.owners) == len(ink.strokes)
        assert set(ink.owners) == {i for i, level in enumerate(levels(tokens)) if level is not None}


def test_a_term_is_grafted_at_its_operators_height_and_pushes_the_rest_along():
    def ink(tokens, *strokes):
        return Labelled(np.stack([line(*ends) for ends in strokes]), [*map(words.index, tokens), 0], [0, 1, 2])

    words = ["[END]", "1", "7", "-", "="]
    host = ink("1-1", [(0, 0), (0, 2)], [(1, 1), (2, 1)], [(3, 0), (3, 2)])
    donor = ink("7=7", [(10, 20), (13, 22)], [(14, 21), (15, 21)], [(16, 20), (19, 22)])
    grafted = (PartBank([donor], words).graft(host, Random(seed)) for seed in range(20))
    found = next(ink for ink in grafted if ink.targets[0] == words.index("7"))
    np.testing.assert_allclose(found.strokes[:, [0, -1]], [[(0, 0), (3, 2)], [(4, 1), (5, 1)], [(6, 0), (6, 2)]])


def test_an_ink_without_segmentation_is_not_grafted(inks_and_words):
    inks, words = inks_and_words
    bare = [ink._replace(owners=[-1] * len(ink.owners)) for ink in inks]
    assert all(PartBank(inks[:20], words).graft(ink, Random(0)) is ink for ink in bare[:20])
    assert all(PartBank(bare[:20], words).graft(ink, Random(0)) is ink for ink in inks[:20])


def test_reordering_keeps_each_symbols_points(inks_and_words):
    def points(ink):
        return sorted(
            (owner, *p) for owner, stroke in zip(ink.owners, ink.strokes.tolist(), strict=True) for p in stroke
        )

    changed = [(ink, reorder(ink, 0.3, Random(i))) for i, ink in enumerate(inks_and_words[0])]
    assert all(points(ink) == points(other) for ink, other in changed)
    assert sum(not np.array_equal(ink.strokes, other.strokes) for ink, other in changed) > 100


def test_a_line_is_drawn_in_its_row_or_column_and_its_orientation():
    at = (5 - (SIDE - 1) / 2) / SIDE
    strokes = torch.from_numpy(np.stack([line((-0.5, at), (0.5, at)), line((at, -0.5), (at, 0.5))]))
    across, down = draw(strokes[:, None], torch.ones(2, 1))
    assert (across.sum((1, 2)).argmax(), down.sum((1, 2)).argmax()) == (0, 2)
    assert across[0].sum(1).argmax() == 5 and not across[:, :4].any()
    assert_close(down[2], across[0].T)


def test_pictures_ignore_direction_place_and_padding():
    torch.manual_seed(0)
    pictures, strokes, mask = StrokePictures(6, 4), torch.randn(1, 5, 20, 2).cumsum(2) / 8, length_mask([5])
    drawn = mask & (torch.arange(5) < 3)
    changed = strokes.flip(2) + 3
    changed[:, 3:] = 0
    assert_close(*(pictures(ink, drawn, Packing(drawn)) for ink in (strokes, changed)), atol=1e-3, rtol=0)


def test_training_convolves_few_batch_sizes_and_gives_the_same_states():
    torch.manual_seed(0)
    pictures, sizes = StrokePictures(6, 4), []
    pictures.layers.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    for count in (3, 70):
        strokes, mask = torch.randn(1, count, 20, 2).cumsum(2) / 8, length_mask([count])
        assert_close(*(pictures.train(training)(strokes, mask, Packing(mask)) for training in (True, False)))
    assert sizes == [128, 3, 128, 70]
