"""FEDformer (Zhou et al. 2022): a decomposing encoder-decoder that mixes steps in the frequency domain."""

from zoo.nn.decomposing import DecomposingNetwork, EncoderDecoder, Mixers
from zoo.nn.draft import DraftStep
from zoo.nn.network import Shape
from zoo_fedformer.fourier import FourierCross, FourierSelf
from zoo_fedformer.options import FEDformerLayout
from zoo_fedformer.wavelet import WaveletCross, WaveletSelf

MIXERS = {
    "fourier": Mixers(FourierSelf, FourierCross, (2, 3)),
    "wavelet": Mixers(WaveletSelf, WaveletCross, (2, 3)),
}


class FEDformerStep(DraftStep):
    """FEDformer at any time scale, for a `shape` and `layout`."""

    def __init__(self, shape: Shape, layout: FEDformerLayout) -> None:
        mixers = MIXERS[layout.variant]
        super().__init__(shape, layout.width, layout.dropout, lambda: EncoderDecoder(shape, layout, mixers))


class FEDformer(DecomposingNetwork):
    """Maps [B, L, C] to [B, H, C], with the cores of `layout.variant`."""

    scale_step = FEDformerStep

    def __init__(self, shape: Shape, layout: FEDformerLayout) -> None:
        super().__init__(shape, layout, MIXERS[layout.variant])
