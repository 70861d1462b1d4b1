from zoo.nn.network import MultiscaleBackbone, Shape, build_point_network
from zoo.nn.output_check import add_output_check
from zoo.registry import registry
from zoo_scaleformer.options import ScaleformerOptions
from zoo_scaleformer.refinement import NetworkPerScale, Refinement


class Scaleformer(Refinement):
    """A backbone with a `scale_step` shares its weights between scales; any other gets a copy for each."""

    def __init__(self, shape: Shape, options: ScaleformerOptions) -> None:
        network = registry().get(options.backbone).load()
        if isinstance(network, MultiscaleBackbone):
            backbone = network.scale_step(shape, options)
        else:
            backbone = NetworkPerScale(
                shape,
                options.get_usable_scales(shape.lookback),
                lambda scale_shape: add_output_check(build_point_network(network, options, scale_shape), scale_shape),
            )
        super().__init__(shape, options, backbone)
