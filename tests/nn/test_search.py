from itertools import product

import pytest
import torch

from mmreason.nn import Automaton, beam_search

END, START, TOKENS = 0, 1, 4


def random_model(seed, examples):
    """Each example has its own table over the last two tokens, so both the state and the context matter."""
    tables = torch.randn(examples, TOKENS, TOKENS, TOKENS, generator=torch.Generator().manual_seed(seed))
    tables = (2 * tables).log_softmax(-1)

    def step(tokens, state, context):
        rows = torch.arange(len(tokens))[:, None]
        return context["tables"][rows, state["before"], tokens], {"before": tokens, "trace": tokens}

    return tables, (step, {"before": torch.full((examples, 1), START)}, {"tables": tables})


def path_score(table, tokens):
    path = [START, START, *tokens]
    return sum(table[tuple(path[i : i + 3])].item() for i in range(len(tokens)))


def exhaustive(table, max_length, accepts=lambda tokens: True):
    paths = [list(p) for length in range(max_length) for p in product(range(1, TOKENS), repeat=length) if accepts(p)]
    return sorted(((p, path_score(table, [*p, END])) for p in paths), key=lambda pair: -pair[1])


def one_at_a_time(table, beam, max_length):
    alive, finished = [[]], []
    for _ in range(max_length):
        best = sorted(([*p, t] for p in alive for t in range(TOKENS)), key=lambda p: -path_score(table, p))[:beam]
        finished += [(p[:-1], path_score(table, p)) for p in best if p[-1] == END]
        alive = [p for p in best if p[-1] != END]
    return sorted(finished, key=lambda pair: -pair[1])[:beam]


def assert_equal(found, expected):
    assert sorted(h.tokens for h in found) == sorted(tokens for tokens, _ in expected)  # ties come in any order
    assert [h.score for h in found] == pytest.approx([score for _, score in expected], abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_is_exhaustive_search(seed):
    tables, model = random_model(seed, 3)
    for table, found in zip(tables, beam_search(*model, start=START, end=END, beam=400, max_length=5), strict=True):
        assert_equal(found, exhaustive(table, 5))


@pytest.mark.parametrize("beam", [1, 2, 5])
def test_a_narrow_beam_matches_a_search_of_one_example_without_early_stopping(beam):
    tables, model = random_model(beam, 12)
    for table, found in zip(tables, beam_search(*model, start=START, end=END, beam=beam, max_length=9), strict=True):
        assert_equal(found, one_at_a_time(table, beam, 9))
        assert [int(h.trace) for h in found] == [[START, *h.tokens][-1] for h in found]


def brackets():
    def follow(depth, token):
        if token == "end":
            return -1 if depth == 0 else None
        depth += {"(": 1, ")": -1, "x": 0}[token]
        return depth if depth >= 0 else None

    return Automaton(0, follow, ["end", "x", "(", ")"], lambda depth: depth + 1)


def balanced(tokens):
    return tokens.count(2) == tokens.count(3) and all(
        tokens[:i].count(2) >= tokens[:i].count(3) for i in range(len(tokens))
    )


def test_a_constraint_gives_exhaustive_search_over_what_it_accepts():
    tables, model = random_model(0, 3)
    results = beam_search(*model, start=START, end=END, beam=500, max_length=6, constraint=brackets())
    for table, found in zip(tables, results, strict=True):
        assert_equal(found, exhaustive(table, 6, balanced))


def test_with_distances_even_a_greedy_search_always_finishes():
    _, model = random_model(1, 100)
    results = beam_search(*model, start=START, end=END, beam=1, max_length=5, constraint=brackets())
    assert all(len(found) == 1 and balanced(found[0].tokens) for found in results)


def test_a_margin_keeps_all_that_is_within_it():
    tables, model = random_model(2, 8)
    results = beam_search(*model, start=START, end=END, beam=400, max_length=5, margin=2.0)
    for table, found in zip(tables, results, strict=True):
        every = exhaustive(table, 5)
        assert_equal([h for h in found if h.score > found[0].score - 2], [p for p in every if p[1] > every[0][1] - 2])
