"""Normalises LaTeX to the tokens of CROHME's published captions."""

import re
from dataclasses import dataclass, field

from mmreason.errors import InputError

MAX_CHARACTERS = 5000
MAX_NESTING = 40

_ACCENTS = "hat widehat tilde widetilde bar overline underline vec dot ddot check breve mathbb mathcal mathbf mathfrak"
ARGUMENTS = {r"\frac": 2, r"\binom": 2, r"\sqrt": 1} | {f"\\{name}": 1 for name in _ACCENTS.split()}

_DROPPED = {"$", "~", r"\!", r"\;", r"\,", r"\:", "\\ ", r"\(", r"\)", r"\[", r"\]"} | {
    f"\\{name}"
    for name in [
        "left",
        "right",
        "big",
        "Big",
        "bigg",
        "Bigg",
        "limits",
        "nolimits",
        "displaystyle",
        "textstyle",
        "quad",
        "qquad",
        "mbox",
        "mathrm",
        "text",
        "mathit",
        "operatorname",
        "rm",
    ]
}
_SYNONYMS = {
    r"\to": r"\rightarrow", r"\lt": "<", r"\gt": ">", r"\lbrack": "[", r"\rbrack": "]", r"\lbrace": r"\{",
    r"\rbrace": r"\}", r"\parallel": "|", r"\le": r"\leq", r"\ge": r"\geq", r"\ne": r"\neq", r"\dots": r"\ldots",
    r"\dfrac": r"\frac", r"\tfrac": r"\frac", r"\vert": "|", r"\mid": "|", "%": r"\%", "#": r"\#",
}  # fmt: skip
_FUNCTIONS = ("log", "sin", "cos", "tan", "lim")
_TOKEN = re.compile(r"\\(?:begin|end)\{[a-zA-Z]+\}|\\[lg]t(?=[A-Z]|[a-z](?![a-z]))|\\[a-zA-Z]+|\\.|ABOVE|\S", re.DOTALL)
_SPELLED = re.compile("|".join(rf"(?<!\S){' '.join(name)}(?!\S)" for name in _FUNCTIONS))


@dataclass
class _Atom:
    tokens: list[str]
    scripts: dict[str, list[str]] = field(default_factory=dict)

    def written(self) -> list[str]:
        return self.tokens + [t for mark in "_^" if mark in self.scripts for t in (mark, "{", *self.scripts[mark], "}")]


def normalize(latex: str) -> list[str]:
    """Every argument is braced, no other brace remains, and a subscript comes before its superscript."""
    if len(latex) > MAX_CHARACTERS:
        raise InputError(f"the LaTeX is longer than {MAX_CHARACTERS} characters")
    tokens = _TOKEN.findall(re.sub(r"\\(?:left|right)\s*\.", "", re.sub(r"\s+", " ", latex)))
    kept = " ".join(_SYNONYMS.get(token, token) for token in tokens if token not in _DROPPED and token != "\\")
    rest = _SPELLED.sub(lambda match: "\\" + match[0].replace(" ", ""), kept).split()[::-1]
    return _written(_row(rest, "", 0))


def _written(atoms: list[_Atom]) -> list[str]:
    return [token for atom in atoms for token in atom.written()]


def _row(rest: list[str], closer: str, depth: int) -> list[_Atom]:
    """Takes tokens off the end of `rest`, up to and including `closer`. Real truths often lack a closing brace."""
    atoms: list[_Atom] = []
    while rest and rest[-1] != closer:
        if rest[-1] not in ("^", "_", "'"):
            atoms += _item(rest, depth + 1)
            continue
        mark = rest.pop()
        script = [r"\prime"] if mark == "'" else _argument(rest, depth)
        mark = "^" if mark == "'" else mark
        if script:
            if not atoms or (mark in atoms[-1].scripts and atoms[-1].scripts[mark][-1] != r"\prime"):
                atoms.append(_Atom([]))
            atoms[-1].scripts.setdefault(mark, []).extend(script)
    del rest[-1:]
    return atoms


def _argument(rest: list[str], depth: int) -> list[str]:
    tokens = _written(_item(rest, depth + 1)) if rest and rest[-1] != "}" else []
    is_primes = set(tokens) == {"^", "{", r"\prime", "}"} and tokens[0] == "^"  # as in ^{'}
    return [token for token in tokens if token == r"\prime"] if is_primes else tokens


def _item(rest: list[str], depth: int) -> list[_Atom]:
    if depth > MAX_NESTING:
        raise InputError(f"the LaTeX is nested more than {MAX_NESTING} deep")
    token = rest.pop()
    if token == "{":
        return _row(rest, "}", depth)
    if token in ("}", "^", "_", "ABOVE"):
        return []
    index = []
    if token == r"\sqrt" and rest[-1:] == ["["]:
        rest.pop()
        index = _written(_row(rest, "]", depth))
    arguments = [t for _ in range(ARGUMENTS.get(token, 0)) for t in ("{", *_argument(rest, depth), "}")]
    if token == r"\sqrt" and rest[-1:] == ["ABOVE"]:  # how some CROHME files write a root's index
        rest.pop()
        index = _argument(rest, depth)
    return [_Atom([r"\prime" if token == "'" else token, *(["[", *index, "]"] if index else []), *arguments])]
