"""Architectures, in the arguments of each library. Where their implementations differ, widths and depths are equal."""

from typing import NamedTuple

CHANNELS, HORIZON = 7, 96


class Pair(NamedTuple):
    """A batch has `batch_size` windows of every channel."""

    model: str
    options: dict
    neuralforecast: tuple[str, dict] | None = None
    darts: tuple[str, dict] | None = None
    lookback: int = 96
    horizon: int = HORIZON
    channels: int = CHANNELS
    product_count: int = 0
    """If positive, this many daily series with covariates replace the channels."""
    joint_channels: bool = False
    """Darts takes the channels as one series. It then learns one map for all of them, a larger network than ours."""


def build_patchtst_pair(width, heads, ff_width, dropout, batch_size):
    options = {"width": width, "heads": heads, "ff_width": ff_width, "dropout": dropout, "batch_size": batch_size}
    sizes = {"hidden_size": width, "n_heads": heads, "linear_hidden_size": ff_width, "dropout": dropout}
    layout = {"encoder_layers": 3, "patch_len": 16, "stride": 8, "batch_normalization": True}
    peer = "PatchTST", {**sizes, **layout, "revin_subtract_last": False}
    return Pair("patchtst", {"preset": "paper", **options}, peer, lookback=336)


def build_peer_sized_pair(model, options, neuralforecast, darts=None):
    """At NeuralForecast's default size: one channel at a time, with no calendar."""
    defaults = {"batch_size": 32, "per_channel": True, "calendar": False, "instance_norm": False, "loss": "mse"}
    return Pair(model, {"preset": "paper", **defaults, **options}, neuralforecast, darts)


SMALL_PATCHTST, LARGE_PATCHTST = build_patchtst_pair(16, 4, 128, 0.3, 128), build_patchtst_pair(128, 16, 256, 0.2, 32)
FEDFORMER = build_peer_sized_pair(
    "fedformer", {"moving_average": 25}, ("FEDformer", {"hidden_size": 512, "conv_hidden_size": 2048})
)._replace(channels=1)
MULTISCALE = {
    "FEDformerMS": Pair("scaleformer", {"preset": "paper"}),
    "The hybrid": Pair("hybrid", {"preset": "paper"}),
}
PUBLISHED_TFT = {
    "hidden_size": 48,
    "num_attention_heads": 8,
    "dropout": 0.3,
    "hidden_continuous_size": 8,
    "add_relative_index": True,
}
TFT = Pair("tft", {"preset": "paper"}, None, ("TFTModel", PUBLISHED_TFT), 90, 31, channels=1, product_count=20)

_ENCODER_DECODER = {"width": 128, "ff_width": 32, "layers": 2, "decoder_layers": 1, "dropout": 0.05, "batch_size": 16}
_RECURRENT = {"width": 128, "layers": 2, "instance_norm": True, "gradient_clip": 0}
_SCALED = {"scaler_type": "standard"}
_UNROLLED = {**_SCALED, "h_train": HORIZON}  # both learn from every step of the horizon
_STACKS = {"width": 512, "blocks": 1, "layers": 4}
_DARTS_STACKS = {"num_stacks": 3, "num_blocks": 1, "num_layers": 4, "layer_widths": 512}
_INVERTED = {"width": 512, "ff_width": 2048, "heads": 8, "per_channel": False, "instance_norm": True}
_TFT = {"width": 128, "heads": 4, "continuous_width": 128, "dropout": 0.1, "quantiles": (), "interpolate": False}
_TIDE = {"width": 512, "layers": 1, "decoder_layers": 1, "decoder_width": 32, "temporal_width": 128, "dropout": 0.3}
_DARTS_TIDE = {"hidden_size": 512, "decoder_output_dim": 32, "temporal_decoder_hidden": 128, "dropout": 0.3}
_DARTS_LSTM = {"model": "LSTM", "hidden_dim": 128, "n_rnn_layers": 2, "hidden_fc_sizes": [128]}

PEER_DEFAULTS = {
    pair.model: pair
    for pair in (
        build_peer_sized_pair("transformer", {**_ENCODER_DECODER, "heads": 4}, ("VanillaTransformer", {})),
        build_peer_sized_pair("informer", {**_ENCODER_DECODER, "heads": 4}, ("Informer", {})),
        build_peer_sized_pair("autoformer", _ENCODER_DECODER, ("Autoformer", {})),
        build_peer_sized_pair("fedformer", {**_ENCODER_DECODER, "heads": 8, "moving_average": 25}, ("FEDformer", {})),
        build_peer_sized_pair("itransformer", _INVERTED, ("iTransformer", {"n_series": CHANNELS})),
        build_patchtst_pair(16, 4, 128, 0.3, 32),
        build_peer_sized_pair("dlinear", {"per_channel": False}, ("DLinear", {}), ("DLinearModel", {})),
        build_peer_sized_pair("nlinear", {"per_channel": False}, ("NLinear", {}), ("NLinearModel", {})),
        build_peer_sized_pair(
            "tft", {**_TFT, "instance_norm": True, "gradient_clip": 0, "batch_size": 16}, ("TFT", _SCALED)
        ),
        build_peer_sized_pair("lstm", _RECURRENT, ("LSTM", _SCALED), ("BlockRNNModel", _DARTS_LSTM)),
        build_peer_sized_pair("rnn", {**_RECURRENT, "cell": "rnn"}, ("RNN", {**_UNROLLED, "recurrent": True})),
        # The peer follows one sample path.
        build_peer_sized_pair("deepar", {**_RECURRENT, "dropout": 0.1, "paths": 2}, ("DeepAR", _UNROLLED)),
        build_peer_sized_pair(
            "nbeats",
            {**_STACKS, "stacks": 3},
            ("NBEATS", {"stack_types": ["identity"] * 3}),
            ("NBEATSModel", _DARTS_STACKS),
        ),
        build_peer_sized_pair(
            "nhits",
            {**_STACKS, "pooling": (2, 2, 1), "downsampling": (4, 2, 1)},
            ("NHITS", {}),
            ("NHiTSModel", _DARTS_STACKS),
        ),
        build_peer_sized_pair("tide", _TIDE, ("TiDE", {}), ("TiDEModel", _DARTS_TIDE)),
    )
}
"""The other networks run at their own defaults, with no peer."""
