from functools import cache
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from mmreason import InputError
from mmreason.data.examples import Example
from mmreason.tasks.handwriting.grammar import END, INITIAL, follow, is_well_formed, levels, tokens_to_finish
from mmreason.tasks.handwriting.latex import normalize
from mmreason.tasks.handwriting.metrics import score_latex


@pytest.mark.parametrize(
    ("latex", "tokens"),
    [
        ("$x^2_i$", "x _ { i } ^ { 2 }"),
        (r"\frac 1 {{r}}", r"\frac { 1 } { r }"),
        (r"\left( \mbox{a} \lt b \right)", "( a < b )"),
        (r"a\ltN \ldots \left.x\right|", r"a < N \ldots x |"),
        (r"\sqrt[3]x + \sqrt {y} ABOVE {n}", r"\sqrt [ 3 ] { x } + \sqrt [ n ] { y }"),
        (r"\sum\limits_{i=0}^n l o g x", r"\sum _ { i = 0 } ^ { n } \log x"),
        ("f'' + g^{'}", r"f ^ { \prime \prime } + g ^ { \prime }"),
        (r"{(a+b)}^2 \to 12", r"( a + b ) ^ { 2 } \rightarrow 1 2"),
        (r"\hat x_1", r"\hat { x } _ { 1 }"),
        (r"\begin{matrix}a&b\\c\end{matrix}", r"\begin{matrix} a & b \\ c \end{matrix}"),
    ],
)
def test_normalize(latex, tokens):
    assert normalize(latex) == tokens.split()
    assert is_well_formed(tokens.split())


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nested"):
        normalize("x^{" * 500)


TOKENS = ["x", "^", "_", "{", "}", r"\frac", r"\sqrt", "[", "]"]


@given(st.lists(st.sampled_from([*TOKENS, "'", "ABOVE", "$", "\\"]), max_size=14))
def test_any_latex_normalizes_to_balanced_braces(pieces):
    tokens = normalize(" ".join(pieces))
    assert tokens.count("{") == tokens.count("}")
    assert len(levels(tokens)) == len(tokens)


@given(st.randoms(use_true_random=False), st.integers(2, 30))
def test_any_walk_through_the_grammar_ends_in_time_and_renders(random, limit):
    stack, tokens = INITIAL, []
    while stack:
        options = [(token, follow(stack, token)) for token in [*TOKENS[:-2], "x", "x", END]]
        token, stack = random.choice(
            [(t, s) for t, s in options if s is not None and len(tokens) + 1 + tokens_to_finish(s) <= limit]
        )
        tokens.append(token)
    assert normalize(" ".join(tokens[:-1])) == tokens[:-1]
    assert MathTextParser("path").parse(f"${' '.join(tokens[:-1])}$").width > 0


def test_the_grammar_accepts_exactly_what_its_productions_derive():
    @cache
    def rows(length, first=True):
        found = set()
        for size in range(1, length + 1):
            heads = terms(size) | (scripts(size) if first else set())
            found |= {a + b for a in heads for b in (rows(length - size, False) if size < length else {()})}
        return found

    def marked(mark, length):
        return {(mark, "{", *row, "}") for row in rows(length - 3)}

    def scripts(length):
        both = {a + b for size in range(4, length) for a in marked("_", size) for b in marked("^", length - size)}
        return marked("_", length) | marked("^", length) | both

    def terms(length):
        bases = [{("x",)} if size == 1 else marked(r"\sqrt", size) for size in range(length + 1)]
        return bases[length] | {a + b for size in range(1, length) for a in bases[size] for b in scripts(length - size)}

    for length in range(1, 7):
        assert set(filter(is_well_formed, product([*TOKENS[:5], r"\sqrt"], repeat=length))) == rows(length)


def test_levels():
    tokens = normalize(r"\frac{x^2}{\sqrt[3]y}")
    written = [(token, level) for token, level in zip(tokens, levels(tokens), strict=True) if level is not None]
    assert written == [
        (r"\frac", ()),
        ("x", ("above",)),
        ("2", ("above", "^")),
        (r"\sqrt", ("below",)),
        ("3", ("below", "index")),
        ("y", ("below", "root")),
    ]


def test_metrics_have_full_denominators():
    golds = {"exact": "a + b", "label": "x ^ { 2 }", "layout": "x ^ { 2 }", "missing": "a"}
    examples = [Example(name, {}, {"tokens": gold.split()}) for name, gold in golds.items()] + [Example("no truth", {})]
    scores = score_latex(examples, {"exact": r"a + \limits b", "label": "x ^ { z }", "layout": "x 2", "no truth": "a"})
    assert [scores[name] for name in ("n", "exprate", "le1", "le2", "le3", "structure")] == [5, 20, 40, 40, 60, 40]
    assert scores["wer"] == pytest.approx(100 * (1 + 3 + 1) / 14, abs=1e-3)
