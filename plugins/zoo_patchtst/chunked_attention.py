"""The CPU fast path of `ResidualAttention`.

With heads of a few features, attention is bound by passes over the [n, n] matrices and by transposing copies, not by
arithmetic. So the projections produce and read a layout that the batched products use without a copy, the matrices
are processed in chunks that stay in the cache, and the softmax is normalised on the [E, n] result.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from zoo.nn.dense import linear

_CHUNK_SCORES_PER_THREAD = 2**19
_MAX_ROW_SUM = 2.0**60  # it and its reciprocal leave float32 enough range for the values and gradients


def attend_in_chunks(
    tokens: Tensor, previous_scores: Tensor | None, qkv: nn.Linear, out: nn.Linear, heads: int
) -> tuple[Tensor, Tensor]:
    """Apply residual attention.

    Args:
        tokens: [B, n, D].
        previous_scores: The scores that this function returned for the previous layer, if any. Overwritten.
        qkv: The projection to queries, keys and values.
        out: The output projection.
        heads: h, each of E = D / h features.

    Returns:
        The attended tokens [B, n, D], and the scores [h·B, key, query] as base-2 logits.
    """
    batch, n, width = tokens.shape
    # With features ordered [E, h] instead of [h, E], heads and sequences merge into one batch axis.
    qkv_weight = qkv.weight.view(3, heads, -1, width).transpose(1, 2).reshape(-1, width)
    qkv_bias = qkv.bias.view(3, heads, -1).mT.reshape(-1, 1)
    out_weight = out.weight.view(width, heads, -1).mT.reshape(width, width)
    projected = linear(qkv_weight, tokens.flatten(0, 1), qkv_bias).to(qkv_bias.dtype)  # [3·E·h, B·n]
    with torch.autocast("cpu", enabled=False):
        mixed, scores = _ChunkedAttention.apply(projected.view(3, -1, heads * batch, n), previous_scores)
    return linear(mixed.view(width, -1).T, out_weight, out.bias).view_as(tokens), scores


def _split_into_chunks(chunk_size: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(tensor.split(chunk_size) for tensor in tensors), strict=True)


def _compute_unnormalised_softmax(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Return weights proportional to 2^`scores` [G, key, query], and their sums over the keys [G, 1, query].

    Subtracting the maximum costs more than the exponential, so it is done only if a sum is out of range.
    """
    weights = scores.exp2()
    sums = weights.sum(1, keepdim=True)
    min_sum, max_sum = sums.aminmax()
    if min_sum.item() < 1 / _MAX_ROW_SUM or max_sum.item() > _MAX_ROW_SUM:
        torch.sub(scores, scores.amax(1, keepdim=True), out=weights).exp2_()
        sums = weights.sum(1, keepdim=True)
    return weights, sums


class _ChunkedAttention(torch.autograd.Function):
    """Maps Q, K and V, stacked as [3, E, G, n], to softmax(QKᵀ/√E + previous scores)·V as [E, G, n], and the scores.

    All layers accumulate their scores in one tensor, and the gradient of the natural logits in another.
    """

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, previous_scores: Tensor | None) -> tuple[Tensor, Tensor]:
        _, head_width, matrix_count, n = qkv.shape
        ctx.scale = head_width**-0.5
        ctx.chunk_size = max(1, _CHUNK_SCORES_PER_THREAD // n**2) * torch.get_num_threads()
        if previous_scores is None:
            scores, beta = qkv.new_empty(matrix_count, n, n), 0
        else:
            scores, beta = previous_scores, 1
            ctx.mark_dirty(scores)
        mixed, saved_weights, saved_sums = torch.empty_like(qkv[0]), [], []
        chunks = _split_into_chunks(ctx.chunk_size, *qkv.transpose(1, 2), scores, mixed.transpose(0, 1))
        for q, k, v, chunk_scores, chunk_mixed in chunks:
            torch.baddbmm(chunk_scores, k.mT, q, beta=beta, alpha=ctx.scale / math.log(2), out=chunk_scores)
            weights, sums = _compute_unnormalised_softmax(chunk_scores)
            torch.div(torch.bmm(v, weights), sums, out=chunk_mixed)
            saved_sums.append(sums)
            if any(ctx.needs_input_grad):
                saved_weights.append(weights)
        ctx.save_for_backward(qkv, mixed, torch.cat(saved_sums), *saved_weights)
        ctx.set_materialize_grads(False)  # the last layer's scores are unused
        return mixed, scores

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None]:
        (qkv, mixed, sums, *saved_weights), (d_mixed, d_next_scores) = ctx.saved_tensors, gradients
        d_mixed = torch.div(d_mixed, sums.transpose(0, 1), out=torch.empty_like(mixed))
        # The softmax's gradient subtracts Σ weight·d_weight over the keys, which equals this shorter sum over E.
        offsets = (d_mixed * mixed).sum(0).neg_().unsqueeze(1)
        d_qkv = torch.empty_like(qkv)
        d_scores = qkv.new_empty(*qkv.shape[2:], qkv.shape[3]) if d_next_scores is None else d_next_scores
        tensors = *qkv.transpose(1, 2), *d_qkv.transpose(1, 2), d_mixed.transpose(0, 1), offsets, d_scores
        for weights, chunk in zip(saved_weights, _split_into_chunks(ctx.chunk_size, *tensors), strict=True):
            q, k, v, d_q, d_k, d_v, d_chunk_mixed, chunk_offsets, d_chunk_scores = chunk
            d_weights = torch.baddbmm(chunk_offsets, v.mT, d_chunk_mixed)
            if d_next_scores is None:
                torch.mul(d_weights, weights, out=d_chunk_scores)
            else:
                d_chunk_scores.addcmul_(d_weights, weights)
            d_v.copy_(torch.bmm(d_chunk_mixed, weights.mT))
            torch.mul(torch.bmm(k, d_chunk_scores), ctx.scale, out=d_q)
            torch.mul(torch.bmm(q, d_chunk_scores.mT), ctx.scale, out=d_k)
        return d_qkv, d_scores if ctx.needs_input_grad[1] else None
