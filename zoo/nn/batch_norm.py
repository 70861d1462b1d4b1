"""Batch normalisation of token sequences."""

from torch import Tensor, nn


class TokenBatchNorm(nn.BatchNorm1d):
    """BatchNorm over the last axis, with statistics across all tokens."""

    def forward(self, tokens: Tensor) -> Tensor:
        rows = tokens.flatten(0, -2)
        if len(rows) == 1:  # a lone token has no statistics of its own
            running = self.running_mean, self.running_var
            return nn.functional.batch_norm(rows, *running, self.weight, self.bias, eps=self.eps).view_as(tokens)
        return super().forward(rows).view_as(tokens)
