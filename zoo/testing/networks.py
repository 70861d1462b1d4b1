"""A plugin's bare network, as its wrapper would hide some faults by broadcasting."""

import torch
from torch import Tensor, nn

from zoo.core.calendar import CALENDAR_FEATURES
from zoo.nn.network import Covariates, Shape, index_by_scale, reads_covariates
from zoo.options.training import NeuralOptions
from zoo.testing.subject import HORIZON, LOOKBACK, Subject

BATCH_SIZE = 5


class BareNetwork:
    """The network of a `subject`, newly built."""

    def __init__(self, subject: Subject) -> None:
        options = subject.build_options()
        assert isinstance(options, NeuralOptions)
        channels = 1 if options.per_channel else subject.series.width
        outputs = len(options.quantiles) or 1
        self.shape = Shape(LOOKBACK, HORIZON, channels, len(CALENDAR_FEATURES) * options.calendar, outputs=outputs)
        self.network: nn.Module = subject.spec.load()(self.shape, options)

    def perturb_weights(self) -> None:
        """So that a layer that starts at zero lets its input through."""
        for parameter in self.network.parameters():
            parameter.detach().add_(0.01)

    def draw_inputs(self, step_count: int) -> Tensor:
        """The same random windows of `step_count` steps each time."""
        return torch.randn(BATCH_SIZE, step_count, self.shape.channels, generator=torch.Generator().manual_seed(0))

    def __call__(self, x: Tensor) -> Tensor:
        """In training mode, with the same dropout each time."""
        calendar = torch.zeros(BATCH_SIZE, LOOKBACK + HORIZON, self.shape.calendar)
        covariates = (
            Covariates(x[:, :LOOKBACK, :0], calendar[..., :0], x[:, 0, :0], calendar)
            if reads_covariates(self.network)
            else calendar
        )
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            return index_by_scale(self.network(x, covariates))[1]
