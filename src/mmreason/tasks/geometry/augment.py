"""PGPSNet's augmentations. Each rewrites a problem so that its program still gives its answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from random import Random
from string import ascii_lowercase, ascii_uppercase

import numpy as np

from mmreason.tasks.geometry.config import Augmentation
from mmreason.tasks.geometry.program import rename
from mmreason.tasks.geometry.statement import Clause, Statement, Token, letters_of

ANGLE_NUMBERS = tuple(str(number) for number in range(1, 21))
_COMMAND_OR_LETTER = re.compile(r"\\(?:frac|sqrt|pi)|(?<=[0-9})])(?:mm|cm|km|in|ft|yd|mi|units)|[a-z]")


def augment(statement: Statement, program: str, chances: Augmentation, random: Random) -> tuple[Statement, str]:
    def happens(chance: float) -> bool:
        return random.random() < chance

    if happens(chances.points):
        statement = _replace_tokens(statement, "POINT", ascii_uppercase, random)
    if happens(chances.angle_numbers):
        statement = _replace_tokens(statement, "ANGID", ANGLE_NUMBERS, random)
    if happens(chances.unknowns):
        statement, program = _rename_unknowns(statement, program, random)
    structure = [_rotate(clause, random) if happens(chances.rotation) else clause for clause in statement.structure]
    if happens(chances.structure_order):
        random.shuffle(structure)
    statement = replace(statement, structure=tuple(structure))
    if happens(chances.transposition):
        semantics = (_transpose(clause, lambda: happens(chances.transposition)) for clause in statement.semantics)
        statement = replace(statement, semantics=tuple(semantics))
    if happens(chances.semantic_order):
        count = len(statement.semantics)
        statement, names = statement.with_semantics(random.sample(range(count), count))
        program = rename(program, names)
    return statement, program


def flip(pixels: np.ndarray, chance: float, random: Random) -> np.ndarray:
    """Mirrors a diagram vertically, horizontally or both."""
    return np.flip(pixels, random.choice([(0,), (1,), (0, 1)])) if random.random() < chance else pixels


def _map_tokens(statement: Statement, tags: Sequence[str], change: Callable[[str], str]) -> Statement:
    def changed(clause: Clause) -> Clause:
        return tuple(Token(change(t.text), t.tag, t.section) if t.tag in tags else t for t in clause)

    return Statement(
        changed(statement.text), tuple(map(changed, statement.structure)), tuple(map(changed, statement.semantics))
    )


def _new_names(old: Sequence[str], pool: Sequence[str], random: Random) -> dict[str, str]:
    """One to one, so that W and W' stay two points."""
    old = list(dict.fromkeys(old))
    return dict(zip(old, random.sample(pool, len(old)) if len(old) <= len(pool) else old, strict=True))


def _replace_tokens(statement: Statement, tag: str, pool: Sequence[str], random: Random) -> Statement:
    names = _new_names([token.text for token in statement.tokens if token.tag == tag], pool, random)
    return _map_tokens(statement, [tag], names.__getitem__)


def _rename_unknowns(statement: Statement, program: str, random: Random) -> tuple[Statement, str]:
    taken = {token.text for token in statement.tokens if token.tag == "GEN"}
    old = [letter for value in statement.numbers for letter in letters_of(value)]
    names = _new_names(old, [letter for letter in ascii_lowercase if letter not in taken], random)

    def change(value: str) -> str:
        return _COMMAND_OR_LETTER.sub(lambda match: names.get(match[0], match[0]), value)

    return _map_tokens(statement, ["NUM", "ARG"], change), rename(program, names)


def _rotate(clause: Clause, random: Random) -> Clause:
    """Lists a line from its other end, or a circle from another point."""
    words = [token.text for token in clause]
    start = words.index("lieson") + 1 if "lieson" in words else 1
    points = clause[start:-1]
    if words[0] != "line" and points:
        shift = random.randrange(len(points))
        points = points[shift:] + points[:shift]
    if words[0] == "line" or random.random() < 0.5:
        points = points[::-1]
    return clause[:start] + points + clause[-1:]


def _transpose(clause: Clause, happens: Callable[[], bool]) -> Clause:
    """Writes BA for AB, and CBA for ABC."""
    tokens: list[Token] = []
    for is_point, group in groupby(clause, lambda token: token.tag == "POINT"):
        run = list(group)
        if is_point and happens():
            run[0], run[-1] = run[-1], run[0]
        tokens += run
    return tuple(tokens)
