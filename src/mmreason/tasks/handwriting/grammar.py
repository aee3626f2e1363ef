"""The grammar of normalised LaTeX, as a stack machine. It constrains the search, and tells each token's role."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mmreason.tasks.handwriting.latex import ARGUMENTS

END = "[END]"
LEVELS = ("", "^", "_", "above", "below", "root", "index", "other")


class Frame(NamedTuple):
    """A row of symbols, open or still to be opened."""

    closer: str
    level: str
    last: str  # "due" before its brace, "empty", "symbol", or the script that the last symbol has just taken


Stack = tuple[Frame, ...]
INITIAL: Stack = (Frame(END, "", "empty"),)
_ARGUMENT_LEVELS = {r"\frac": ("below", "above"), r"\sqrt": ("root",)}


@lru_cache(2**14)
def follow(stack: Stack, token: str) -> Stack | None:
    """The stack after a token, or None if the token can't come here."""
    if not stack:
        return None
    rest, top = stack[:-1], stack[-1]
    if top.last in ("due", "indexed"):
        if token == "[" and top.level == "root" and top.last == "due":
            return (*rest, top._replace(last="indexed"), Frame("]", "index", "empty"))
        return (*rest, top._replace(last="empty")) if token == "{" else None
    if token == top.closer:
        return None if top.last == "empty" else rest
    if token in ("{", "}") or token.startswith(r"\end{") or (token[0] == "[" and token != "["):
        return None
    if token in ("&", r"\\") and not top.closer.startswith(r"\end{"):
        return None
    if token in ("^", "_"):
        return None if top.last in (token, "^") else (*rest, top._replace(last=token), Frame("}", token, "due"))
    after = (*rest, top._replace(last="symbol"))
    if token.startswith(r"\begin{"):
        return (*after, Frame(token.replace("begin", "end", 1), "other", "symbol"))
    levels = _ARGUMENT_LEVELS.get(token, ("other",) * ARGUMENTS.get(token, 0))
    return (*after, *(Frame("}", level, "due") for level in levels))


def tokens_to_finish(stack: Stack) -> int:
    return sum({"due": 3, "indexed": 3, "empty": 2}.get(frame.last, 1) for frame in stack)


def is_well_formed(tokens: Sequence[str]) -> bool:
    stack: Stack | None = INITIAL
    for token in [*tokens, END]:
        stack = None if stack is None else follow(stack, token)
    return stack == ()


def levels(tokens: Sequence[str]) -> list[tuple[str, ...] | None]:
    """For each written symbol the rows around it, outermost first; None for a token that only gives structure."""
    stack = INITIAL
    found: list[tuple[str, ...] | None] = []
    for token in tokens:
        structural = token in ("{", "}", "^", "_", "&", r"\\", stack[-1].closer) or stack[-1].last == "due"
        structural |= token.startswith((r"\begin{", r"\math"))
        found.append(None if structural else tuple(f.level for f in stack[1:] if f.last not in ("due", "indexed")))
        # A label may break the grammar, as a double superscript or an empty group does.
        forced = (*stack[:-1], stack[-1]._replace(last="symbol"))
        stack = follow(stack, token) or follow(forced, token) or stack
    return found
