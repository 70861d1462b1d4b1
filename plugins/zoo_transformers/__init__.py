"""Eight transformers for long horizons."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, Options, hookimpl
from zoo_transformers import options
from zoo_transformers.published import get_published_errors

_MODELS: dict[str, tuple[str, str, type[Options]]] = {
    "transformer": (
        "The plain encoder-decoder transformer, forecasting in one pass.",
        "transformer:Transformer",
        options.TransformerOptions,
    ),
    "informer": (
        "Informer: sparse attention, and an encoder that halves its length.",
        "informer:Informer",
        options.InformerOptions,
    ),
    "autoformer": (
        "Autoformer: a decomposing encoder-decoder that mixes delayed copies.",
        "autoformer:Autoformer",
        options.AutoformerOptions,
    ),
    "pyraformer": (
        "Pyraformer: attention within a pyramid of time scales.",
        "pyraformer:Pyraformer",
        options.PyraformerOptions,
    ),
    "crossformer": (
        "Crossformer: attention along time and across channels, over segments.",
        "crossformer:Crossformer",
        options.CrossformerOptions,
    ),
    "nonstationary-transformer": (
        "A transformer whose attention is steered by each window's level and spread.",
        "nonstationary:Nonstationary",
        options.NonstationaryOptions,
    ),
    "card": ("CARD: attention across channels, patches and features.", "card:CARD", options.CARDOptions),
    "itransformer": (
        "iTransformer: each channel's window is one token.",
        "itransformer:ITransformer",
        options.ITransformerOptions,
    ),
}


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    for name, (summary, network, options_class) in _MODELS.items():
        yield ModelSpec(
            name, summary, f"zoo_transformers.{network}", options_class, published=get_published_errors(name)
        )
