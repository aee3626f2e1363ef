import math
from itertools import product

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mmreason import registry
from mmreason.data.batches import length_mask
from mmreason.nn import ConditionalGRUDecoder, Coverage, Memory, PosteriorAttention, SelfLimitedHead, Speller


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random_memory(lengths, width=12, relations=3):
    mask = length_mask(lengths)
    pairs = torch.randn(*mask.shape, mask.shape[1], relations)
    return Memory(torch.randn(*mask.shape, width), mask, torch.randn(len(mask), width), pairs)


@pytest.mark.parametrize("name", registry.names("decoder"))
def test_steps_on_one_example_equal_teacher_forcing_on_a_padded_batch(name):
    decoder = registry.build("decoder", {"name": name, "width": 16}, 12, 3).eval()
    sizes, lengths = [4, 7, 2, 5], [6, 1, 3, 2]
    memory, inputs = random_memory(sizes), torch.randn(4, 6, 16)
    forced = decoder(inputs, length_mask(lengths), memory)
    for i, (size, length) in enumerate(zip(sizes, lengths, strict=True)):
        row = slice(i, i + 1)
        alone = Memory(
            memory.states[row, :size], memory.mask[row, :size], memory.summary[row], memory.relations[row, :size, :size]
        )
        context, state = decoder.start(alone)
        for t in range(length):
            output, state = decoder.step(inputs[row, t : t + 1], state, context)
            assert_close(output[0, 0], forced[i, t], atol=1e-5, rtol=1e-4)


def test_coverage_is_a_convolution():
    coverage, attended = Coverage(5, 4), torch.rand(2, 3, 7)
    expected = nn.functional.conv1d(attended.view(6, 1, 7), coverage.filters.weight[:, None], padding=2)
    assert_close(coverage(attended), expected.mT.reshape(2, 3, 7, 4))


def test_posterior_attention_is_bayes_rule():
    prior = torch.tensor([0.2, 0.5, 0.3, 0.0])
    likelihood = torch.randn(4, 6).softmax(-1)
    attention = PosteriorAttention()
    marginals = attention(prior.log(), likelihood.log()).exp()
    for token in range(6):
        joint = [prior[j].item() * likelihood[j, token].item() for j in range(4)]
        marginal, posterior = attention.observe(prior.log(), likelihood.log(), torch.tensor(token))
        assert marginals[token].item() == pytest.approx(sum(joint), rel=1e-5)
        assert marginal.item() == pytest.approx(math.log(sum(joint)), abs=1e-5)
        assert posterior.exp().tolist() == pytest.approx([p / sum(joint) for p in joint], abs=1e-6)


def test_posterior_attention_survives_probabilities_that_underflow():
    log_prior = torch.tensor([-500.0, 0.0, -torch.inf], requires_grad=True)
    marginal, posterior = PosteriorAttention().observe(
        log_prior, torch.tensor([[0.0], [-900.0], [0.0]]), torch.tensor(0)
    )
    marginal.backward()
    assert marginal.item() == pytest.approx(-500)
    assert posterior.exp().tolist() == log_prior.grad.tolist() == [1, 0, 0]


def small_speller(posterior, relations):
    decoder = ConditionalGRUDecoder(12, relations, width=8, attention_width=6, output_width=5, coverage_kernel=3)
    speller = Speller(decoder, tokens=3, start=1, posterior=posterior).eval()
    speller.output.weight.data *= 8  # so that positions disagree, and a posterior is far from its prior
    return speller


@torch.no_grad()
def by_the_equations(speller, states, summary, tokens):
    """The paper's six steps, one stroke at a time and without logarithms."""
    decoder = speller.decoder
    hidden, context, covered = decoder.bridge(summary).tanh(), torch.zeros(12), torch.zeros(len(states))
    probability, posteriors = 1.0, []
    for previous, token in zip([1, *tokens], tokens, strict=False):
        embedded = speller.embedding.weight[previous]
        hidden = decoder.first(torch.cat([embedded, context]), hidden)
        history, attention = decoder.from_history(decoder.coverage(covered)), decoder.attention
        energies = [
            attention.score((attention.query(hidden) + attention.keys(s) + f).tanh())
            for s, f in zip(states, history, strict=True)
        ]
        prior = torch.cat(energies).softmax(0)
        hidden = decoder.second(prior @ states, hidden)
        readouts = [decoder.read_state(torch.cat([hidden, embedded])) + decoder.read_memory(s) for s in states]
        joint = prior * torch.stack([speller.output(torch.maximum(*r.chunk(2))).softmax(0)[token] for r in readouts])
        posteriors.append(joint / joint.sum())
        probability, context, covered = (
            probability * joint.sum().item(),
            posteriors[-1] @ states,
            covered + posteriors[-1],
        )
    return probability, posteriors


def test_each_hypothesis_carries_the_posterior_of_the_papers_equations():
    speller, memory = small_speller(posterior=True, relations=0), random_memory([5, 3])
    for i, found in enumerate(speller.search(memory, end=0, beam=60, max_length=4)):
        assert len(found) == 1 + 2 + 4 + 8
        states = memory.states[i][memory.mask[i]]
        for hypothesis in found:
            probability, posteriors = by_the_equations(speller, states, memory.summary[i], [*hypothesis.tokens, 0])
            assert hypothesis.score == pytest.approx(math.log(probability), abs=1e-4)
            for traced, posterior in zip(hypothesis.trace, posteriors[:-1], strict=True):
                assert_close(traced[1, : len(states)], posterior, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("posterior", "relations"), list(product([True, False], [0, 3])))
def test_search_scores_equal_teacher_forcing(posterior, relations):
    speller, memory = small_speller(posterior, relations), random_memory([5])
    for hypothesis in speller.search(memory, end=0, beam=4, max_length=7)[0]:
        targets = torch.tensor([[*hypothesis.tokens, 0]])
        forced = speller(targets, targets >= 0, memory).log_probabilities.sum().item()
        assert hypothesis.score == pytest.approx(forced, abs=1e-4)


@pytest.mark.parametrize("scoring", ["dot", "additive"])
def test_self_limited_head_scores_symbols_and_this_inputs_pointers_only(scoring):
    head = SelfLimitedHead(3, 4, 4, 6, scoring=scoring)
    states, query = torch.randn(1, 5, 4), torch.randn(6)
    candidates = head.candidates(states, torch.tensor([[4, 1, 0]]), torch.tensor([[True, True, False]]))
    vectors = [*head.symbols, states[0, 4], states[0, 1]]
    if scoring == "dot":
        scores = [head.query(query) @ vector / 2 for vector in vectors]
    else:
        joined = torch.cat([head.additive.query.weight, head.additive.keys.weight], 1)
        scores = [
            head.additive.score.weight[0] @ (joined @ torch.cat([query, v]) + head.additive.keys.bias).tanh()
            for v in vectors
        ]
    assert_close(
        head(query[None, None], candidates)[0, 0].exp(), torch.cat([torch.stack(scores).softmax(0), torch.zeros(1)])
    )
    assert_close(head.embed(torch.tensor([[3, 0]]), candidates)[0], torch.stack([states[0, 4], head.symbols[0]]))
