"""Autoformer (Wu et al. 2021): a decomposing encoder-decoder that mixes copies of a sequence at its best delays."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, fft, nn

from zoo.nn.decomposing import DecomposingNetwork, EncoderDecoder, Mixers
from zoo.nn.dense import Linear
from zoo.nn.draft import DraftStep
from zoo.nn.network import Shape
from zoo_transformers.options import AutoformerOptions


def mix_delays(q: Tensor, k: Tensor, v: Tensor, factor: int) -> Tensor:
    """Average `v` over the ⌊`factor`·ln n⌋ delays where `q` and `k` correlate most, by softmax. All are [n, B, D]."""
    n, precise = len(q), torch.promote_types(q.dtype, torch.float32)
    q_spectrum, k_spectrum, v_spectrum = (fft.rfft(part.to(precise), dim=0) for part in (q, k, v))
    correlation = fft.irfft((q_spectrum * k_spectrum.conj()).mean(2), n, dim=0)  # [n, B]
    best, delays = correlation.topk(max(1, min(n, int(factor * math.log(n)))), 0, sorted=False)
    weights = torch.zeros_like(correlation).scatter(0, delays, best.softmax(0))
    return fft.irfft(v_spectrum * fft.rfft(weights, dim=0).conj()[..., None], n, dim=0).to(v.dtype)


class CrossCorrelation(nn.Module):
    """Mixes the memory at the delays where it correlates with x."""

    def __init__(self, length: int, memory_length: int, options: AutoformerOptions) -> None:
        super().__init__()
        self.factor = options.factor

    def forward(self, x: Tensor, memory: Tensor, query: Linear, key: Linear, value: Linear, out: Linear) -> Tensor:
        memory = memory[-len(x) :]  # a longer one keeps its newest steps
        k, v = (F.pad(projection(memory), (0, 0, 0, 0, 0, len(x) - len(memory))) for projection in (key, value))
        return out(mix_delays(query(x), k, v, self.factor))


class AutoCorrelation(nn.Module):
    """Mixes x at the delays where it correlates with itself."""

    def __init__(self, length: int, options: AutoformerOptions) -> None:
        super().__init__()
        self.factor = options.factor

    def forward(self, x: Tensor, query: Linear, key: Linear, value: Linear, out: Linear) -> Tensor:
        return out(mix_delays(query(x), key(x), value(x), self.factor))


MIXERS = Mixers(AutoCorrelation, CrossCorrelation, (4, 4))


class Autoformer(DecomposingNetwork):
    """Maps [B, L, C] to [B, H, C]."""

    def __init__(self, shape: Shape, options: AutoformerOptions) -> None:
        super().__init__(shape, options, MIXERS)

    @staticmethod
    def scale_step(shape: Shape, options: AutoformerOptions) -> nn.Module:
        return DraftStep(shape, options.width, options.dropout, lambda: EncoderDecoder(shape, options, MIXERS))
