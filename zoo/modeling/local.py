"""`LocalModel`: the base of a model that forecasts each series from its own history."""

from abc import abstractmethod

from zoo.core.context import FitContext
from zoo.core.model import Model, State, Traits
from zoo.core.panel import Panel
from zoo.core.time_axis import TimeAxis


class LocalModel(Model):
    """A rule, a statistical model or a pretrained one. A subclass implements `get_min_history` and `predict`.

    It forecasts `windows.horizon` periods, however many those are. Its own `lookback` and `horizon` may be 0, for
    unset. By default there is nothing to fit or to store.
    """

    traits = Traits(reads_lookback=False)

    @abstractmethod
    def get_min_history(self, axis: TimeAxis) -> int:
        """How many periods must precede an origin, for data on this `axis`."""

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Learns nothing from `panel` or `context`."""

    def export_state(self) -> State:
        """Is empty."""
        return {}

    def restore_state(self, state: State) -> None:
        """Reads nothing from `state`."""
