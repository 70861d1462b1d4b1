"""Torch's recurrent layers, kept in float32 under mixed precision.

Rounding errors would accumulate along the sequence. Under autocast cuDNN would also use float16, whose gradients
underflow without loss scaling, and oneDNN has no bfloat16 LSTM for processors without AVX-512.
"""

from torch import nn

from zoo.nn.precision import run_in_float32


class Float32LSTM(nn.LSTM):
    """`nn.LSTM`, run outside autocast."""

    forward = run_in_float32(nn.LSTM.forward)


class Float32GRU(nn.GRU):
    """`nn.GRU`, run outside autocast."""

    forward = run_in_float32(nn.GRU.forward)


class Float32RNN(nn.RNN):
    """`nn.RNN`, run outside autocast."""

    forward = run_in_float32(nn.RNN.forward)
