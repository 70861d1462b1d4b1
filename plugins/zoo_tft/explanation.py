"""The variable effects, selection weights and attention of Darts' TFT module, for one batch."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor


def collect_weights(tft: Any, run_forecast: Callable[[], Tensor]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Call `run_forecast`, and read the weights that the Darts module `tft` keeps of its latest batch.

    Returns:
        By part, the selection weights [N, features] averaged over time; and the attention [N, L + H] averaged over
        the horizon and the heads.
    """
    with torch.inference_mode():
        run_forecast()
    weights_by_part = {
        "static": tft._static_covariate_var,
        "encoder": tft._encoder_sparse_weights,
        "decoder": tft._decoder_sparse_weights,
    }
    means = {
        part: _convert_to_numpy(weights.flatten(1, -2).mean(1))
        for part, weights in weights_by_part.items()
        if weights is not None
    }
    return means, _convert_to_numpy(tft._attn_out_weights.mean((1, 2)))


def compute_effects(tft: Any, run_forecast: Callable[[], Tensor]) -> dict[str, np.ndarray]:
    """Return, by part of the Darts module `tft`, each feature's absolute effect [N, features] on `run_forecast`.

    These are integrated gradients by the midpoint rule. At the inputs themselves, a saturated gate has no gradient.
    """
    selectors = {"static": tft.static_covariates_vsn, "encoder": tft.encoder_vsn, "decoder": tft.decoder_vsn}
    features: dict[str, list[Tensor]] = {}

    def halve_inputs(part: str, _: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        inputs = args[0] if args else kwargs["x"]
        for number, (name, x) in enumerate(inputs.items(), 1):
            is_relative_time = part != "static" and number == len(inputs)  # the same in every forecast
            inputs[name] = x.detach() if is_relative_time else (x.detach() / 2).requires_grad_()
        features[part] = list(inputs.values())

    with ExitStack() as hooks, torch.enable_grad(), _disable_cudnn():
        for part, selector in selectors.items():
            hooks.enter_context(selector.register_forward_pre_hook(partial(halve_inputs, part), with_kwargs=True))
        total = run_forecast().sum()
        total.backward(inputs=[x for inputs in features.values() for x in inputs if x.requires_grad])

    def compute_effect(x: Tensor) -> Tensor:
        return (x * (0 if x.grad is None else x.grad)).abs().flatten(1).sum(1)

    return {part: _convert_to_numpy(torch.stack([*map(compute_effect, xs)], 1)) for part, xs in features.items()}


def compute_column_shares(values: np.ndarray, column_sizes: list[int]) -> np.ndarray:
    """Sum `values` [N, features] over each column's `column_sizes` features, and scale each row to a sum of 1."""
    sums = values @ np.eye(len(column_sizes)).repeat(column_sizes, 0)
    return sums / sums.sum(1, keepdims=True).clip(1e-300)


@contextmanager
def _disable_cudnn() -> Iterator[None]:
    """cuDNN refuses the backward pass of a recurrent layer in evaluation mode."""
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = was_enabled


def _convert_to_numpy(x: Tensor) -> np.ndarray:
    return x.float().numpy(force=True)
