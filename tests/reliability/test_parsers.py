import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreason import InputError
from mmreason.tasks.geometry import execute
from mmreason.tasks.geometry.notation import read_statement
from mmreason.tasks.geometry.views import mention_view

PARSERS = runpy.run_path(str(Path(__file__).with_name("parsers.py")))
each_parser = pytest.mark.parametrize("parser", PARSERS["SEEDS"], ids=lambda parser: parser.__name__)


@each_parser
def test_the_seeds_are_valid(parser):
    for seed in PARSERS["SEEDS"][parser]:
        parser(seed.encode())


def test_a_missing_number_is_named_in_a_step_that_is_solved_numerically():
    with pytest.raises(InputError, match="uses N10, but the problem has 2 numbers"):
        execute("Sin_Law N0 N1 V0 N10", ["4", r"\sqrt{r}"])


@pytest.mark.parametrize("word", ["perpendicular", "parallel", "value"])
def test_a_word_in_angle_brackets_is_that_word(word):
    marked, plain = (mention_view(read_statement(f"Find {w} CD.", [])) for w in (f"<{word}>", word))
    assert marked.features == plain.features


@each_parser
@settings(max_examples=200)
@given(data=st.data())
def test_a_parser_keeps_its_promises_on_edited_input(parser, data):
    pieces = re.findall(r"\\?[A-Za-z]+|[0-9]+|.|\n", data.draw(st.sampled_from(PARSERS["SEEDS"][parser])))
    insertions = st.sampled_from(["", *pieces, *PARSERS["WORDS"]]) | st.text(max_size=3)
    for place, new in data.draw(st.lists(st.tuples(st.integers(0, len(pieces) - 1), insertions), max_size=5)):
        pieces[place] = new
    PARSERS["check"](parser, "".join(pieces).encode())
