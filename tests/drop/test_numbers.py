import math
from datetime import date
from fractions import Fraction
from itertools import combinations, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmreason.data.batches import length_mask
from mmreason.tasks.drop.analysis import analyse
from mmreason.tasks.drop.arithmetic import SIGNED_SUMS, SIGNS, Form, evaluate, signed_sum
from mmreason.tasks.drop.features import FEATURE_VALUES, word_features
from mmreason.tasks.drop.forms import FormHead
from mmreason.tasks.drop.relations import pair_features
from mmreason.tasks.drop.signs import search_signs, sign_likelihoods
from mmreason.tasks.drop.text import Text


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,234,567 people and 1,234.5 acres", [1234567, 1234.5]),
        ("in 1914, 1915,1916", [1914, 1915, 1916]),
        ("a .5 share, 12.5% and 7 percent.", [0.5, 12.5, 7]),
        ("Twenty-five men, three ships and ninety", [25, 3, 90]),
        ("the 3rd and the twenty-first seed", [3, 21]),
        ("a third-quarter 46-yard kick in the 4th quarter", [46]),
        ("won 21-14, 30–7, 3 -2 and 5%-10%", [21, 14, 30, 7, 3, 2, 5, 10]),
        ("from 1383–85 and 1999-00", [1383, 1385, 1999, 2000]),
        ("growth of -3.5% (−2)", [-3.5, -2]),
        ("$1.1 million and two hundred", [1.1, 1_100_000, 2, 200]),
        ("Matt Fort&#233; of the 49ers ran 35&#160;yards", [35]),
        ("nan point infinity ²", []),
    ],
)
def test_numbers_as_people_write_them(text, values):
    assert [q.value for q in Text(text).quantities if not math.isnan(q.value)] == values


def test_dates_in_either_order_inherit_their_year():
    text = Text("On 28 February 1900 it may rain, and on March 2 it may end, as on Jan. 5, 1901.")
    days = [q.day for q in text.quantities if math.isnan(q.value)]
    assert days == [date(1900, 2, 28).toordinal(), date(1900, 3, 2).toordinal(), date(1901, 1, 5).toordinal()]
    assert Form.DAYS in text.expressions.giving(2)[:, 0]


@given(st.lists(st.tuples(st.integers(0, 10**9), st.sampled_from([1, -1])), min_size=1, max_size=4))
def test_arithmetic_has_no_float_noise(terms):
    printed = signed_sum([number / 1000 for number, _ in terms], [sign for _, sign in terms])
    assert Fraction(printed) == Fraction(sum(number * sign for number, sign in terms), 1000)
    assert "E" not in printed and printed != "-0" and not ("." in printed and printed.endswith("0"))


@given(st.lists(st.integers(0, 25), max_size=7), st.integers(0, 40))
def test_the_search_finds_what_trying_every_sign_finds(tenths, target):
    text = Text(" and ".join(str(value / 10) for value in tenths))
    rows = [(Form(form), terms) for form, *terms in text.expressions.giving(target / 10).tolist()]
    assert all(float(evaluate(f, [text.quantities[i] for i in terms if i >= 0])) == target / 10 for f, terms in rows)
    found = [sorted(zip(terms, SIGNS[form], strict=False)) for form, terms in rows if form in SIGNED_SUMS]
    expected = [
        list(zip(terms, signs, strict=True))
        for size in (2, 3)
        for terms in combinations(range(len(tenths)), size)
        for signs in product([1, -1], repeat=size)
        if 1 in signs and sum(tenths[i] * sign for i, sign in zip(terms, signs, strict=True)) == target
    ]
    assert sorted(found) == sorted(expected)


_PARTS = ["1", "0", ",", ".", "-", " ", "%", "May ", "1999", " or ", "first ", "half", "million", "&#8211;", "İ", "&"]


@given(*[st.one_of(st.text(), st.lists(st.sampled_from(_PARTS)).map("".join))] * 2)
def test_any_text_can_be_analysed(passage, question):
    text = Text(passage)
    assert all(0 <= start <= end <= len(passage) for start, end in text.ranges)
    assert all(table.min() >= 0 and table.max() < FEATURE_VALUES for table in word_features(text, Text(question)))


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_over_signs_is_exhaustive(seed):
    torch.manual_seed(seed)
    signs, mask = torch.randn(3, 5, 3).log_softmax(-1), length_mask([5, 3, 0])
    mask[0, 1] = False
    for i, kept in enumerate(search_signs(signs, mask, beam=100, max_terms=2)):
        numbers = mask[i].nonzero()[:, 0].tolist()
        expected = {
            tuple((n, c) for n, c in zip(numbers, classes, strict=True) if c): signs[i, numbers, classes].sum().item()
            for classes in map(list, product(range(3), repeat=len(numbers)))
            if 1 <= sum(map(bool, classes)) <= 2
        }
        assert {tuple(terms.items()): score for terms, score in kept} == pytest.approx(expected, abs=1e-5)
        for terms, score in kept[:3]:
            labelling = torch.tensor([[list(terms)]]), torch.tensor([[list(terms.values())]])
            assert sign_likelihoods(signs[i, None], mask[i, None], *labelling).item() == pytest.approx(score, abs=1e-5)


def test_each_form_spreads_at_most_all_probability_over_its_derivations():
    torch.manual_seed(0)
    text = Text("7 of 30, 12 and 7 came between 5 May and 9 June.")
    attributes = torch.from_numpy(analyse(text).attributes[text.quantity_words])[None]
    pairs = pair_features(attributes, torch.ones(attributes.shape[:2], dtype=torch.bool))
    fillings = FormHead(8, 8)(torch.randn(1, attributes.shape[1], 8), torch.randn(1, 8), pairs, attributes)
    derivations = torch.cat([torch.from_numpy(text.expressions.giving(target)) for target in range(-60, 101)])
    totals = torch.zeros(len(Form)).index_add(0, derivations[:, 0], fillings.of(derivations[None])[0].exp()).tolist()
    assert 0 < totals.pop(Form.TRIPLE_SUM) < 1  # the last pair has no third term after it
    assert totals == pytest.approx([1] * len(totals), abs=1e-4)
