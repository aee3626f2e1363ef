import torch
import torch.nn.functional as F

from mmreason.nn.precision import float32_attention


def test_attention_is_float32_under_autocast_and_all_else_stays_bfloat16():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 4, 7, 8).bfloat16()
    bias = torch.randn(7, 7).bfloat16()
    with torch.autocast("cpu", torch.bfloat16), float32_attention():
        attended = F.scaled_dot_product_attention(query, key, value, attn_mask=bias)
        assert F.linear(attended, torch.eye(8)).dtype == torch.bfloat16
    weights = (query.double() @ key.double().mT / 8**0.5 + bias.double()).softmax(-1)
    torch.testing.assert_close(attended, (weights @ value.double()).float())
