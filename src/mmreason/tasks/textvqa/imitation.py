"""Makes a stand-in OCR's training tokens more like Rosetta's, going by the training pictures that have those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from random import Random

from mmreason.data.examples import Row
from mmreason.tasks.textvqa.candidates import places_of
from mmreason.tasks.textvqa.config import Augmentation

Kind = tuple[int, bool, bool]


class Imitator:
    """Works on rows, whose `tokens` and `mended` end in a blank."""

    def __init__(self, rows: Iterable[Row], chances: Augmentation, slots: int, is_word: Callable[[str], int]) -> None:
        self.chances, self.slots, self.is_word = chances, slots, is_word
        self.native: list[Row] = []
        self.answers: dict[str, list[list[str]]] = defaultdict(list)
        kinds, sizes = {True: Counter[Kind](), False: Counter[Kind]()}, Counter[bool]()
        for row in rows:
            kinds[row["stands_in"]].update(map(self._kind, row["tokens"][:-1]))
            sizes[row["stands_in"]] += 1
            if not row["stands_in"]:
                self.native.append(row)
            elif len(row["missing"]) > 1:
                self.answers[row["picture"]].append(row["missing"][:-1])
        if not sizes[True]:
            self.native = []
        # How much rarer each kind of token is in Rosetta's pictures, and how far into its tokens an answer starts.
        self.keeping = {
            kind: kinds[False][kind] * sizes[True] / (count * sizes[False])
            for kind, count in kinds[True].items()
            if self.native
        }
        self.depths = [
            found[0][0][0] / (len(row["tokens"]) - 1)
            for row in self.native
            if (found := places_of(row["tokens"][:-1], row["answers"][0], slots))
        ] or [0.0]

    def imitate(self, row: Row, random: Random) -> Row:
        chances = self.chances
        if row["stands_in"] and self.native and chances.rosetta and random.random() < chances.rosetta:
            row = random.choice(self.native)
        if not row["stands_in"] or len(row["boxes"]):
            return row
        is_mended = len(row["mended"]) > 1 and (not row["reachable"] or random.random() < chances.repair)
        tokens = row["mended" if is_mended else "tokens"][:-1]
        if chances.thin:
            needed = " ".join(row["answers"]).split()
            tokens = [t for t in tokens if t in needed or random.random() < self.keeping.get(self._kind(t), 1)]
        if chances.insert:
            own = row["missing"][:-1]
            for words in self.answers.get(row["picture"], ()):  # the others' too, or a clean word would give it away
                if (words == own and not row["reachable"]) or random.random() < chances.insert:
                    tokens = self._inserted(tokens, words, random)
        return row | {"tokens": [*tokens, ""]}

    def _inserted(self, tokens: Sequence[str], words: list[str], random: Random) -> list[str]:
        tokens = tokens[: max(0, self.slots - len(words))]
        at = round(random.choice(self.depths) * len(tokens))
        return [*tokens[:at], *words, *tokens[at:]][: self.slots]

    def _kind(self, token: str) -> Kind:
        return min(len(token), 9), token.isdigit(), bool(self.is_word(token))
