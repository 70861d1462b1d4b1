"""The base class of the zoo's own Lightning callbacks."""

from pytorch_lightning import Callback


class PassiveCallback(Callback):
    """Changes no attribute of the network within an epoch, so CUDA graphs need no state check after each batch."""
