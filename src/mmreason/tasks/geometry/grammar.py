"""The grammar of programs: steps with a valid number of operands each, and then one Get."""

from functools import lru_cache

from mmreason.nn import Automaton
from mmreason.tasks.geometry.operators import OPERATORS

State = tuple[str, int]  # the operator, and how many operands it has so far


@lru_cache(maxsize=64)
def program_grammar(symbols: tuple[str, ...], pointers: int) -> Automaton:
    return Automaton(("", 0), _follow, [*symbols, *["pointer"] * pointers])


def _follow(state: State, token: str) -> State | None:
    operator, operands = state
    if state == ("Get", 1):
        return ("", 0) if token == "[END]" else None
    if token in OPERATORS:
        return (token, 0) if not operator or operands in OPERATORS[operator] else None
    takes_more = operator and operands < max(OPERATORS[operator])
    return (operator, operands + 1) if takes_more and token[0] != "[" else None
