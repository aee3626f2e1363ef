import pytest
import torch
from torch import nn
from torch.testing import assert_close

from mmreason.data.batches import length_mask
from mmreason.nn import BiGRUEncoder, PooledBiGRUEncoder, TransformerEncoder
from mmreason.nn.attention.multihead import Relations, SelfAttention
from mmreason.nn.dropout import Dropout
from mmreason.nn.reused import reused_product
from mmreason.nn.sequences import Packing

LENGTHS = [5, 9, 1, 6]
MASK = length_mask(LENGTHS)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("norm_first", [True, False])
def test_transformer_equals_torchs(norm_first):
    ours = TransformerEncoder(16, width=16, layers=2, heads=4, feedforward=24, dropout=0.0, norm_first=norm_first)
    x = expected = torch.randn(4, 9, 16)
    for layer in ours.layers:
        theirs = nn.TransformerEncoderLayer(16, 4, 24, 0.0, batch_first=True, norm_first=norm_first)
        theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = layer.attention.project.parameters()
        theirs.self_attn.out_proj = layer.attention.output
        theirs.linear1, theirs.linear2 = layer.feedforward[0], layer.feedforward[-1]
        expected = theirs(expected, src_key_padding_mask=~MASK)
    assert_close(ours(x, MASK).states[MASK], ours.norm(expected)[MASK])


def test_relation_attention_follows_its_formula():
    attention = SelfAttention(8, heads=2, relation_width=3)
    x, relations = torch.randn(1, 4, 8), torch.randn(1, 4, 4, 3)
    mask = torch.tensor([[True, True, True, False]])
    bias = attention.relation_bias(relations).movedim(-1, 0)
    result = attention(x[mask], Packing(mask), mask[:, None, None], Relations(relations, bias))
    query, key, value = attention.project(x[0]).view(4, 3, 2, 4).unbind(1)
    for i in range(3):
        parts = []
        for h in range(2):
            scores = [
                query[i, h] @ key[j, h] / 2 + attention.relation_bias.weight[h] @ relations[0, i, j] for j in range(3)
            ]
            weights = torch.stack(scores).softmax(0)
            parts += [weights @ value[:3, h], weights @ relations[0, i, :3]]
        assert_close(result[i], attention.output(torch.cat(parts)))


def test_each_layer_has_its_own_relation_bias():
    encoder = TransformerEncoder(8, 5, width=8, layers=2, heads=2, feedforward=8, relation_width=3, dropout=0.0)
    inputs, pairs, packing = torch.randn(4, 9, 8), torch.randn(4, 9, 9, 5), Packing(MASK)
    x, vectors = inputs[MASK], encoder.relations(pairs)
    for layer in encoder.layers:
        bias = layer.attention.relation_bias(vectors).movedim(-1, 0)
        x = layer(x, packing, MASK[:, None, None], Relations(vectors, bias))
    assert_close(encoder(inputs, MASK, pairs).states[MASK], encoder.norm(x))


@pytest.mark.parametrize("is_leaf", [True, False])
def test_a_reused_product_has_the_gradients_of_a_plain_one(is_leaf):
    first, weights = torch.randn(3, 2, 5, requires_grad=True), torch.randn(3, 5, 5, requires_grad=True)

    def gradients(product):
        matrices, rows, total = weights if is_leaf else weights.sin(), first, 0
        product(first, matrices)  # never used, so it must add nothing
        for step in range(4):
            rows = product(rows[:, : 2 - step // 2], matrices).tanh()
            total = total + rows.square().sum() + matrices.mean()
        return torch.autograd.grad(total, [first, weights])

    for _ in range(2):  # nothing may be left over from the pass before
        assert_close(gradients(reused_product), gradients(torch.matmul))


def test_bigru_equals_torchs_in_values_and_gradients():
    encoder = BiGRUEncoder(5, width=7, layers=2, dropout=0.0)
    reference = nn.GRU(5, 7, 2, bidirectional=True)
    weights = {n.replace("l0", f"l{i}"): w for i in range(2) for n, w in encoder.layers[i].gru.named_parameters()}
    reference.load_state_dict(weights)
    x = torch.randn(4, 9, 5)
    memory = encoder(x, MASK)
    memory.states.square().sum().backward()
    for row, length in enumerate(LENGTHS):
        outputs, last = reference(x[row, :length])
        summed = outputs[:, :7] + outputs[:, 7:]
        assert_close(memory.states[row, :length], summed)
        assert_close(memory.summary[row], last[-2] + last[-1])
        summed.square().sum().backward()
    for name, parameter in reference.named_parameters():
        assert_close(weights[name].grad, parameter.grad, atol=1e-4, rtol=1e-4)
    with torch.no_grad():
        assert_close(encoder(x, MASK).states, memory.states)


def test_pooled_bigru_takes_maxima_of_pairs_and_ignores_padding():
    encoder = PooledBiGRUEncoder(5, width=8, layers=3, poolings=2)
    x = torch.randn(4, 9, 5)
    memory = encoder(x, MASK)
    for row, length in enumerate(LENGTHS):
        expected = x[row, :length]
        for i, layer in enumerate(encoder.layers):
            expected = layer.gru(expected)[0]
            if i:
                expected = torch.stack([pair.amax(0) for pair in expected.split(2)])
        assert_close(memory.states[row][memory.mask[row]], expected)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    dropped = Dropout(rate)(torch.ones(401, 999))
    zeros = (dropped == 0).flatten()
    assert zeros.float().mean().item() == pytest.approx(rate, abs=0.005)
    assert (zeros[1:] & zeros[:-1]).float().mean().item() == pytest.approx(rate**2, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert Dropout(rate).eval()(torch.ones(50)).eq(1).all()
