"""The paper's heuristics and upper bounds, for `inspect`."""

from collections import Counter
from collections.abc import Sequence

from mmreason.data.examples import Example
from mmreason.tasks.textvqa.metrics import normalize, soft_scores

LARGE_VOCABULARY, FREQUENT, LONGEST_RUN = 8000, 100, 4


def heuristics(examples: Sequence[Example], train: Sequence[Example]) -> dict[str, float]:
    """Accuracies in percent; for a random choice, its expectation. The rows with a vocabulary need `train`."""
    counts = Counter(normalize(answer) for example in train if example.gold for answer in example.gold["answers"])
    vocabulary, frequent = dict(counts.most_common(LARGE_VOCABULARY)), dict(counts.most_common(FREQUENT))
    totals: dict[str, float] = {}
    for example in examples:
        if example.gold is None:
            continue
        scores = soft_scores([normalize(answer) for answer in example.gold["answers"]])
        tokens = example.inputs.get("ocr_tokens", [])
        words = [normalize(token) for token in tokens]
        runs = {normalize(" ".join(tokens[i : i + n + 1])) for i in range(len(tokens)) for n in range(LONGEST_RUN)}
        one, run, known = (max(s * (a in offered) for a, s in scores.items()) for offered in (words, runs, vocabulary))
        results = {
            "always yes": scores.get("yes", 0),
            "random OCR token": sum(scores.get(word, 0) for word in words) / max(1, len(words)),
            "most repeated OCR token": scores.get(Counter(words).most_common(1)[0][0], 0) if words else 0,
            "upper bound, one OCR token": one,
            f"upper bound, up to {LONGEST_RUN} OCR tokens": run,
        }
        if counts:
            results |= {
                f"random of the top {FREQUENT} answers": sum(s for a, s in scores.items() if a in frequent)
                / len(frequent),
                "the same, by frequency": sum(s * frequent.get(a, 0) for a, s in scores.items())
                / sum(frequent.values()),
                f"upper bound, top {LARGE_VOCABULARY} answers": known,
                f"upper bound, those and up to {LONGEST_RUN} OCR tokens": max(known, run),
            }
        totals = {name: totals.get(name, 0) + value for name, value in results.items()}
    return {name: round(100 * total / len(examples), 2) for name, total in totals.items()}
