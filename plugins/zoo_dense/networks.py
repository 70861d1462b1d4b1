"""Darts' fully connected networks."""

from darts.models import NBEATSModel, NHiTSModel, TiDEModel

from zoo.adapters.darts_networks import DartsNetwork, DartsPointNetwork
from zoo.nn.covariates import ColumnEmbedding
from zoo.nn.network import Shape
from zoo_dense.options import NBEATSOptions, NHiTSOptions, TiDEOptions


class NBEATS(DartsPointNetwork):
    """N-BEATS (Oreshkin et al. 2020), with generic stacks."""

    def __init__(self, shape: Shape, options: NBEATSOptions) -> None:
        super().__init__(
            NBEATSModel,
            shape,
            num_stacks=options.stacks,
            num_blocks=options.blocks,
            num_layers=options.layers,
            layer_widths=options.width,
            expansion_coefficient_dim=options.basis,
        )


class NHiTS(DartsPointNetwork):
    """N-HiTS (Challu et al. 2023)."""

    def __init__(self, shape: Shape, options: NHiTSOptions) -> None:
        super().__init__(
            NHiTSModel,
            shape,
            num_stacks=len(options.pooling),
            num_blocks=options.blocks,
            num_layers=options.layers,
            layer_widths=options.width,
            pooling_kernel_sizes=[(size,) * options.blocks for size in options.pooling],
            n_freq_downsample=[(step,) * options.blocks for step in options.downsampling],
            dropout=options.dropout,
        )


class TiDE(DartsNetwork):
    """TiDE (Das et al. 2023)."""

    def __init__(self, shape: Shape, options: TiDEOptions) -> None:
        def get_projection_width(features: int) -> int:
            return options.covariate_width if features > options.covariate_width else 0  # 0 leaves them as they are

        super().__init__(
            TiDEModel,
            shape,
            options.quantiles,
            embedding=(4, 4),
            hidden_size=options.width,
            num_encoder_layers=options.layers,
            num_decoder_layers=options.decoder_layers,
            decoder_output_dim=options.decoder_width,
            temporal_decoder_hidden=options.temporal_width,
            temporal_width_past=get_projection_width(shape.past),
            temporal_width_future=get_projection_width(ColumnEmbedding(shape.future, 4).features + shape.calendar),
            temporal_hidden_size_past=options.temporal_width,
            temporal_hidden_size_future=options.temporal_width,
            dropout=options.dropout,
        )
