"""Chronos-2 (Ansari et al. 2025), by Darts' network. A saved model names the weights, and holds no copy of them."""

import json
import logging
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from darts.models import Chronos2Model
from darts.utils.likelihood_models.torch import QuantileRegression
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from zoo.adapters.darts_networks import build_darts_module, forecast_with_module
from zoo.config.model import ModelConfig
from zoo.core.device import resolve_device
from zoo.core.extrapolation import roll_out
from zoo.core.model import Traits
from zoo.core.quantiles import interpolate_quantiles
from zoo.core.scaling import normalise_windows
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Windows
from zoo.errors import InputError, Unavailable
from zoo.modeling.local import LocalModel
from zoo.nn.network import Shape

_FILES = ("config.json", "model.safetensors")
_STEPS_PER_BATCH, _GPU_BATCH_FACTOR = 2**14, 16
_DEFAULT_CHUNK_LENGTH = 64
_HUB_TIMEOUT_SECONDS = 5


def fetch_weights(weights: str) -> Path:
    """The directory of `weights`, a Hub name or a path. Once fetched they are used as they are, without the Hub."""
    if Path(weights).is_dir():
        if missing := [name for name in _FILES if not Path(weights, name).is_file()]:
            raise InputError(f"{weights} lacks {' and '.join(missing)}, so it is not a Chronos-2 model.")
        return Path(weights)
    try:
        files = [try_to_load_from_cache(weights, name) for name in _FILES]
        if not all(isinstance(file, str) for file in files):
            # One brief try first: offline, a download would wait and retry for a long time.
            get_hf_file_metadata(hf_hub_url(weights, _FILES[0]), timeout=_HUB_TIMEOUT_SECONDS)
            logging.getLogger("zoo").info(f"Fetching {weights} from the Hugging Face Hub, once.")
            files = [hf_hub_download(weights, name) for name in _FILES]
    except Exception as error:  # the client's errors, and those of its transport, share no base
        raise Unavailable(
            f"chronos2 could not fetch {weights!r} from the Hugging Face Hub ({type(error).__name__}). Check the "
            f"connection, or copy its {' and '.join(_FILES)} to a directory and set chronos2.weights=DIRECTORY."
        ) from error
    return Path(str(files[0])).parent


@lru_cache(maxsize=1)
def _load_network(directory: Path, device: str) -> Any:
    levels = json.loads((directory / _FILES[0]).read_bytes()).get("chronos_config", {}).get("quantiles")
    if not levels:
        raise InputError(f"{directory} is not a Chronos-2 model: its config.json lists no quantiles.")
    with torch.random.fork_rng([]):
        network = build_darts_module(
            Chronos2Model, Shape(1, 1, 1), local_dir=directory, likelihood=QuantileRegression(levels)
        )
    return network.eval().to(device)


class Chronos2(LocalModel):
    """Forecasts in chunks of its own horizon, each going on from the medians so far.

    Args:
        config: As for any `Model`, like `device`.
    """

    traits = Traits(reads_lookback=False, uses_device=True)

    def __init__(self, config: ModelConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        self.quantile_levels = self.options.quantiles

    @property
    def network(self) -> Any:
        return _load_network(fetch_weights(self.options.weights), resolve_device(self.device))

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def get_min_history(self, axis: TimeAxis) -> int:
        """A few periods, on any `axis`."""
        return min(8, self.options.history)

    def get_max_history(self, axis: TimeAxis) -> int:
        """The `history` option, on any `axis`."""
        return self.options.history

    def get_batch_size(self, windows: Windows) -> int:
        """As many of the `windows` as keep the activations small."""
        step_count = _STEPS_PER_BATCH * (1 if self.network.device.type == "cpu" else _GPU_BATCH_FACTOR)
        return max(1, step_count // (self._get_context_length(windows.history_lengths.max()) * windows.channel_count))

    def predict(self, windows: Windows) -> np.ndarray:
        """Standardise each of the `windows` by its own values, and run the network."""
        z = windows.gather_history(self._get_context_length(windows.history_lengths.max())).astype(np.float64)
        centre, spread = np.empty((2, len(z), 1, windows.channel_count))
        for index, length in enumerate(windows.history_lengths):  # the network masks the NaN before a series' start
            z[index, -length:], centre[index], spread[index] = normalise_windows(z[None, index, -length:])
        return self._predict_standardised(z.astype(np.float32), windows.horizon) * spread[..., None] + centre[..., None]

    def _get_context_length(self, available: int) -> int:
        return min(available, self.options.history, self.network.chronos_config.context_length)

    @torch.inference_mode()
    def _predict_standardised(self, z: np.ndarray, horizon: int) -> np.ndarray:
        network, (window_count, _, channel_count) = self.network, z.shape
        config, per_channel = network.chronos_config, self.options.per_channel
        chunk_length = min(self.horizon or _DEFAULT_CHUNK_LENGTH, config.output_patch_size * config.max_output_patches)

        def forecast_chunk(path: torch.Tensor, _: int) -> torch.Tensor:
            context = path[:, -self._get_context_length(path.shape[1]) :]
            return forecast_with_module(network, context, chunk_length).sort(3).values

        history = torch.as_tensor(z.mT.reshape(-1, z.shape[1], 1) if per_channel else z, device=network.device)
        median = config.quantiles.index(0.5)
        quantiles = roll_out(history, horizon, forecast_chunk, lambda chunk: chunk[..., median], torch.cat).numpy(
            force=True
        )
        if per_channel:
            quantiles = quantiles.reshape(window_count, channel_count, horizon, -1).swapaxes(1, 2)
        return interpolate_quantiles(quantiles, config.quantiles, self.quantile_levels or (0.5,))
