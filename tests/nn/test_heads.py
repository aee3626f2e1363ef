import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from transformers import AutoModel

from mmreason.data.batches import length_mask
from mmreason.data.pieces import PieceTokenizer
from mmreason.nn import (
    BilinearAttention,
    BiLSTMLayer,
    CopyHead,
    MultiSpanExtractor,
    QuestionGuidedAttention,
    TextEncoder,
)
from mmreason.nn.heads.multi_span import SpanScores
from mmreason.nn.layers import NormalizedLinear


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scores_of(starts, ends, count):
    counts = F.one_hot(torch.tensor([count - 1]), 8).float().log_softmax(-1)
    return SpanScores(
        torch.tensor([starts]).float().log_softmax(-1), torch.tensor([ends]).float().log_softmax(-1), counts
    )


@pytest.mark.parametrize(("suppress", "expected"), [("position", [(0, 3), (5, 8)]), ("text", [(0, 3), (5, 5)])])
def test_two_spans_may_share_words_unless_text_suppresses(suppress, expected):
    words = "20 yard field goal and 30 yard field goal".split()
    scores = scores_of([9, 0, 0, 0, 3, 8, 0, 0, 0], [0, 0, 0, 9, 3, 0, 0, 0, 8], 2)
    extractor = MultiSpanExtractor(4, 4, suppress=suppress)
    (spans,) = extractor.extract(scores, words=lambda _, start, end: words[start : end + 1])
    assert [span[:2] for span in spans] == expected


@pytest.mark.parametrize("seed", range(20))
def test_extraction_equals_greedy_search_over_all_spans(seed):
    torch.manual_seed(seed)
    scores, segments = scores_of(*(3 * torch.randn(2, 14)).tolist(), 3), (torch.arange(14) >= 5)[None]
    ranked = sorted(
        ((i, j) for i in range(14) for j in range(i, min(14, i + 4)) if (i < 5) == (j < 5)),
        key=lambda span: 0.05 * (span[1] - span[0]) - scores.starts[0, span[0]] - scores.ends[0, span[1]],
    )
    expected = []
    for i, j in ranked:
        expected += [(i, j)] if all(j < a or b < i for a, b in expected) else []
    assert [span[:2] for span in MultiSpanExtractor(4, 4, max_length=4).extract(scores, segments)[0]] == expected[:3]


def test_span_likelihoods():
    scores = scores_of(*torch.randn(2, 6).tolist(), 2)
    (s,), (e,), (count,) = (side.exp().tolist() for side in scores)
    gold = torch.tensor([[[[0, 1], [4, 4]], [[0, 2], [-1, -1]]]])
    unpaired = (s[0] + s[4]) * (e[1] + e[2] + e[4]) * count[1]
    paired = 4 * math.sqrt((s[0] * e[1] + s[4] * e[4]) * s[0] * e[2]) * count[1]
    for is_paired, expected in [(False, unpaired), (True, paired)]:
        extractor = MultiSpanExtractor(4, 4, paired=is_paired)
        assert extractor.log_likelihood(scores, gold).exp().item() == pytest.approx(expected, rel=1e-4)
        assert extractor.log_likelihood(scores, torch.full_like(gold, -1)).exp() == 0


@pytest.mark.parametrize("slot_width", [0, 6])
def test_an_empty_slot_is_never_chosen_and_costs_nothing(slot_width):
    head, mask = CopyHead(8, answers=5, slots=4, slot_width=slot_width), length_mask([3, 0])
    logits, scores = head(torch.randn(2, 8), mask, torch.randn(2, 3, 6)), torch.rand(2, 8)
    offered = F.pad(mask, (5, 0), value=True)
    assert (logits.softmax(-1)[~offered] == 0).all()
    p, y = logits[offered].sigmoid(), scores[offered]
    assert head.loss(logits, scores).item() == pytest.approx(-(y * p.log() + (1 - y) * (1 - p).log()).sum().item() / 2)
    scores[1] = 0
    expected = -(logits[0].softmax(0) @ scores[0]).log() / 2
    assert head.marginal_loss(logits, scores).item() == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize("rows", [2, 9])
def test_normalized_linear_equals_torchs_weight_norm(rows):
    ours, theirs = NormalizedLinear(5, 4), nn.utils.parametrizations.weight_norm(nn.Linear(5, 4), dim=None)
    gain, direction = theirs.parametrizations.weight.original0, theirs.parametrizations.weight.original1
    gain.data *= 3
    ours.load_state_dict({"direction": direction, "gain": gain, "bias": theirs.bias})
    inputs = torch.randn(rows, 5)
    for layer in (ours, theirs):
        layer(inputs).square().sum().backward()
    torch.testing.assert_close((ours.direction.grad, ours.gain.grad), (direction.grad, gain.grad))


@pytest.mark.parametrize("sigmoid", [False, True])
def test_guided_attention_is_the_papers_product(sigmoid):
    attention, items, question = QuestionGuidedAttention(6, 5, 16, sigmoid), torch.randn(2, 4, 6), torch.randn(2, 5)
    logits = attention.score(attention.items(items[1, :2]) * attention.question(question[1]))[:, 0]
    expected = (logits.sigmoid() if sigmoid else logits.softmax(0)) @ items[1, :2]
    torch.testing.assert_close(attention(items, length_mask([4, 2]), question)[1], expected)


def test_bilinear_attention_ignores_padding():
    attention, items, words = BilinearAttention(6, 8, 2), torch.randn(2, 5, 6), torch.randn(2, 4, 8)
    alone = attention(items[1:, :3], length_mask([3]), words[1:, :2], length_mask([2]))
    torch.testing.assert_close(attention(items, length_mask([5, 3]), words, length_mask([4, 2]))[1:], alone)


def test_bilstm_equals_torchs_packed_one():
    ours, theirs = BiLSTMLayer(5, 3), nn.LSTM(5, 3, bidirectional=True, batch_first=True)
    reverse = {f"{name}_reverse": weight for name, weight in ours.backwards.state_dict().items()}
    theirs.load_state_dict(ours.forwards.state_dict() | reverse)
    inputs, mask = torch.randn(3, 6, 5), length_mask([6, 2, 1])
    expected = pad_packed_sequence(theirs(pack_padded_sequence(inputs, [6, 2, 1], True))[0], True)[0]
    torch.testing.assert_close(ours(inputs, mask)[mask], expected[mask])


def test_a_text_encoder_gives_the_librarys_states(encoder_folder):
    ours = TextEncoder(PieceTokenizer.learn(str(encoder_folder), []).architecture, True, model=str(encoder_folder))
    ours.load_weights(ours.source)
    ids, mask = torch.randint(4, 90, (8, 60)), length_mask([3, 60, 5, 2, 58, 9, 30, 4])  # unlike enough to go apart
    expected = AutoModel.from_pretrained(encoder_folder)(ids, attention_mask=mask, output_hidden_states=True)
    found = ours.eval()(ids, mask)
    torch.testing.assert_close(
        [layer[mask] for layer in found.layers], [layer[mask] for layer in expected.hidden_states]
    )
    torch.testing.assert_close(found.summary, expected.get("pooler_output", expected.last_hidden_state[:, 0]))


def test_a_saved_architecture_cannot_name_code_to_fetch():
    architecture = {"model_type": "bert", "vocab_size": 9, "attn_implementation": "someone/kernel", "auto_map": {}}
    config = TextEncoder(architecture).network.config
    assert config._attn_implementation == "sdpa" and not hasattr(config, "auto_map")


def test_skipping_gated_units_changes_no_output_or_gradient(monkeypatch):
    torch.manual_seed(0)
    attention, results = QuestionGuidedAttention(6, 5, 12).double(), []
    items, question = (torch.randn(*shape, dtype=torch.float64, requires_grad=True) for shape in [(3, 7, 6), (3, 5)])
    mask = torch.arange(7) < torch.tensor([7, 4, 1])[:, None]
    for many in (1, 100):
        monkeypatch.setattr("mmreason.nn.attention.guided.MANY_ITEMS", many)
        output = attention(items, mask, question)
        results.append(
            [output, *torch.autograd.grad(output.square().sum(), [items, question, *attention.parameters()])]
        )
    torch.testing.assert_close(*results)
