"""What must hold of each parser on any bytes. The property tests check it, and so does the fuzzer:

pip install atheris && python tests/reliability/parsers.py inkml -max_total_time=600
"""

import contextlib
import math
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(["mmreason"]) if __name__ == "__main__" else contextlib.nullcontext():
    from mmreason.errors import InputError
    from mmreason.tasks.drop import metrics as drop
    from mmreason.tasks.drop.text import Text
    from mmreason.tasks.geometry import execute, verify
    from mmreason.tasks.geometry.notation import read_statement
    from mmreason.tasks.geometry.operators import OPERATORS
    from mmreason.tasks.geometry.values import parse_value
    from mmreason.tasks.geometry.views import mention_view, token_view
    from mmreason.tasks.handwriting import latex as handwriting
    from mmreason.tasks.handwriting.alignment import stroke_owners
    from mmreason.tasks.handwriting.inkml import parse_inkml
    from mmreason.tasks.handwriting.points import unit_ink
    from mmreason.tasks.textvqa import metrics as textvqa


def text_of(content):
    return content.decode(errors="replace")


def inkml(content):
    document = parse_inkml(content)
    assert all(stroke.shape[1:] == (2,) for stroke in document.strokes)
    assert all(math.isfinite(stroke.sum()) for stroke in unit_ink(document.strokes))
    tokens = handwriting.normalize(document.truth or "")
    assert len(stroke_owners(tokens, document.symbols, len(document.strokes))) == len(document.strokes)


def latex(content):
    depth = 0
    for token in handwriting.normalize(text_of(content)):
        depth += (token == "{") - (token == "}")
        assert depth >= 0 and token.split() == [token]
    assert depth == 0


def clauses(content):
    text, *facts = text_of(content).split("\n")
    statement = read_statement(text, facts)
    assert mention_view(statement).features
    assert token_view(statement).features


def value(content):
    found = parse_value(text_of(content))
    assert found.letters or math.isfinite(found.constant)


def executor(content):
    program, *numbers = text_of(content).split("\n")
    assert math.isfinite(execute(program, numbers))
    assert verify(program, numbers) != ""


def drop_answer(content):
    first, _, second = text_of(content).partition("\n")
    predicted, gold = first.split("|"), second.split("|")
    assert drop.compare(gold, gold[::-1]) == (1, 1)
    assert all(0 <= score <= 1 for score in drop.compare(predicted, gold))
    passage = Text(first)
    assert all(0 <= quantity.word < len(passage) for quantity in passage.quantities)


def textvqa_answer(content):
    predicted, *answers = text_of(content).split("|")
    normal = textvqa.normalize(predicted)
    assert normal == " ".join(normal.split()) and not {"a", "an", "the"} & set(normal.split())
    assert textvqa.accuracy(predicted, [predicted] * 10) == 1
    assert 0 <= textvqa.accuracy(predicted, answers) <= 1


INK = """<ink xmlns="http://www.w3.org/2003/InkML"><context xml:id="c"><inkSource><traceFormat><channel name="X"/>
<channel name="Y" orientation="-ve"/></traceFormat><channelProperty channel="X" name="resolution" value="10"
units="1/cm"/></inkSource></context><annotation type="truth">$x^2$</annotation><annotationXML><math><mi xml:id="x"/>
</math></annotationXML><trace id="0" contextRef="#c">1 2, '3 '4, "1-1</trace><trace id="1">5 6, 7.5 8e1</trace>
<traceGroup><annotation>x</annotation><traceView traceDataRef="0"/><annotationXML href="x"/></traceGroup></ink>"""
# Valid inputs, which both the tests and the fuzzer start from.
SEEDS = {
    inkml: [INK],
    latex: [r"\frac{a_1^2}{\sqrt[3]{x'}} + \left( \sin y \right.", r"\sum\limits_{i=0}^n \sqrt x ABOVE 3 \lt \{ l o g"],
    clauses: [
        "In △ABC, find m∠B if x = 2.\nline A D B\ncircle O lieson A B C\nAB = CD = 2x + 3\narc AB = 70°\nAB ⊥ CD",
        "ABCD is a rhombus. Find the area of ABCD.\nline k lieson A B\nline k ∥ CD\n△ABC ~ △DEF\nm \\angle 1 = 5√2 cm",
    ],
    value: [r"3\frac{3}{4}", r"6\sqrt[3]{2}\pi \cdot (x-1.5)^{2} / 4 cm", r"-2^{-.5}\div[4+1]"],
    executor: [
        "Gougu N0 N1 V0 Sum V0 N2 C180 Get x\n3\n4\n2x+5",
        "Sin_Law N0 N1 V0 N2 Multiple V0 C2 V1 Get V1\n30\n4\n\\sqrt{2}",
        "Sum N0 N1 C90 Equal N0 N2 Get y\nx^{2}\ny+1\n4",
    ],
    drop_answer: ["The 20-yard goal|1,200.50 on May 3rd, 1990\ntwenty-one|-5|12.5% of 3 million|1e3|1990-95"],
    textvqa_answer: ["The Joe's 1,000.5 (two) dont?|joe|a. b-c|ten"],
}
WORDS = [
    *OPERATORS,
    *handwriting.ARGUMENTS,
    "lieson",
    "<perpendicular>",
    "\\angle ",
    "\\perp ",
    "\\widehat ",
    "nan",
    "inf",
    "1e308",
    "1e-320",
]


def check(parser, content):
    """The one thing that a parser may raise is an `InputError`."""
    with contextlib.suppress(InputError):
        parser(content)


if __name__ == "__main__":
    chosen = next(parser for parser in SEEDS if parser.__name__ == sys.argv[1])
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[chosen]):
            Path(corpus, str(number)).write_text(seed)
        Path(corpus, "words").write_text("".join('"{}"\n'.format(word.replace("\\", "\\\\")) for word in WORDS))
        options = [f"-dict={corpus}/words", "-timeout=5", "-max_len=4096", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], *options, corpus], lambda content: check(chosen, content))
        atheris.Fuzz()
