"""The encoder of a saved PatchTST, for other channels, another horizon or another look-back."""

from pathlib import Path
from typing import Any

import torch

import zoo
from zoo.errors import InputError
from zoo.modeling.neural.model import NeuralModel
from zoo_patchtst.backbone import PatchTST
from zoo_patchtst.pretraining.options import PretrainingOptions

_LAYOUT_OPTIONS = {"layers", "width", "heads", "ff_width", "residual_attention", "end_padding"}


def load_pretrained_encoder(network: PatchTST, options: PretrainingOptions) -> None:
    """Copy the encoder saved in `options.pretrained` into `network`. Raise `InputError` if the layouts differ."""
    saved = _load_saved_model(options)
    source = saved.network.parts[0]
    current_layout, saved_layout = _get_layout(network, options), _get_layout(source, saved.options)
    if differing := [
        f"{name}={str(value).lower()}" for name, value in saved_layout.items() if value != current_layout[name]
    ]:
        raise InputError(f"The encoder in {options.pretrained} needs {', '.join(differing)}.")
    network.embed.load_state_dict(source.embed.state_dict())
    network.layers.load_state_dict(source.layers.state_dict())
    shared = min(len(network.position), len(source.position))  # the newest patches
    with torch.no_grad():
        network.position[-shared:] = source.position[-shared:]


def _load_saved_model(options: PretrainingOptions) -> Any:
    options.files()  # refuses a path that holds no model
    path, patchtst_class = Path(options.pretrained), zoo.model_class("patchtst")
    if path.is_dir():
        model = zoo.load(path, "cpu").model
        saved: Any = model.darts_model if isinstance(model, NeuralModel) else None
    else:
        saved = patchtst_class.load(path)
    if type(saved) is not patchtst_class or saved.model is None or saved.options.decomposition:
        raise InputError(f"{path} must hold a trained patchtst, without decomposition.")
    return saved


def _get_layout(network: PatchTST, options: PretrainingOptions) -> dict[str, Any]:
    patches = {"patch_len": network.patches.patch_len, "stride": network.patches.stride}
    return {**patches, **options.model_dump(include=_LAYOUT_OPTIONS)}
