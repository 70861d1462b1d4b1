"""Two sound models, and variants with one fault each."""

import numpy as np
import torch
from darts.models import NaiveDrift
from pydantic import PositiveInt
from torch import nn

from zoo.modeling.local import LocalModel
from zoo.options.training import NeuralOptions
from zoo.options.types import Levels
from zoo.space import Choice, Range
from zoo.spec import Capabilities, ModelSpec, Options


class Net(nn.Module):
    def __init__(self, shape, options):
        super().__init__()
        self.shape, self.map = shape, nn.Linear(shape.lookback, shape.horizon)

    def forward(self, x, calendar):
        return self.map(x.mT).mT


class MeanOptions(Options):
    steps: PositiveInt = 3

    @classmethod
    def space(cls):
        return {"steps": Range(1, 5)}


class Mean(LocalModel):
    def get_min_history(self, axis):
        return self.options.steps

    def predict(self, windows):
        return self.extend(windows.gather_history(self.get_min_history(windows.axis)), windows.horizon)[..., None]

    def extend(self, windows, n):
        return windows.mean(1, keepdims=True).repeat(n, 1)


SOUND = [ModelSpec("net", "", Net, NeuralOptions), ModelSpec("mean", "", Mean, MeanOptions)]
BROKEN = []


def caught_by(check, message, options=None, **fields):
    def add_broken_plugin(cls):
        default_options = NeuralOptions if issubclass(cls, nn.Module) else MeanOptions
        BROKEN.append(
            (check, message, ModelSpec(f"{cls.__name__}-{len(BROKEN)}", "", cls, options or default_options, **fields))
        )
        return cls

    return add_broken_plugin


@caught_by("fits_and_forecasts", "not a finite number")
class NeedsPositiveValues(Mean):
    def extend(self, windows, n):
        return np.where((windows > 0).all(), super().extend(windows, n), np.nan)


@caught_by("gives_the_right_shapes", r"\(5, 6, 3\), not \(5, 6, 1\)")
class OneChannelOut(Net):
    def forward(self, x, calendar):
        return super().forward(x, calendar)[..., :1]


@caught_by("forecasts_any_length", "must not depend on how many")
class DependsOnN(Mean):
    def extend(self, windows, n):
        return super().extend(windows, n) * n


@caught_by("takes_awkward_lengths", "RuntimeError")
class NeedsWholePatches(Net):
    def forward(self, x, calendar):
        return super().forward(x.unflatten(1, (-1, 4)).flatten(1, 2), calendar)


@caught_by("takes_undated_float32_series", "AttributeError")
class NeedsDates(Mean):
    def get_min_history(self, axis):
        return 1 + axis.step.n


@caught_by("answers_in_the_users_units", "change of units")
class Clips(Mean):
    def extend(self, windows, n):
        return super().extend(windows, n).clip(-100, 100)


@caught_by("follows_the_newest_value", "network must respond")
class DropsTheNewest(Net):
    def forward(self, x, calendar):
        return super().forward(torch.cat([x[:, :1], x[:, :-1]], 1), calendar)


@caught_by("follows_the_newest_value", "forecast must respond")
class Lags(Mean):
    def extend(self, windows, n):
        return super().extend(windows[:, :-1], n)


@caught_by("backtests", "benchmark must score")
class DiffersInBatches(Mean):
    def predict(self, windows):
        return super().predict(windows) * (1 if len(windows) == 1 else 0.5)


@caught_by("backtests_with_retraining", "NotImplementedError")
class NeedsTheWholeSeries(Mean):
    def fit(self, panel, context):
        if panel.target.lengths.min() < 96:
            raise NotImplementedError


@caught_by("searches_a_grid", "only 24")
class OneLookback(Mean):
    def fit(self, panel, context):
        if self.lookback != 24:
            raise ValueError("only 24")


@caught_by("repeats_under_a_seed", "one random_state")
class Unseeded(Net):
    def __init__(self, shape, options):
        super().__init__(shape, options)
        self.map.bias.data += np.random.default_rng().uniform(0, 1e3)


@caught_by("ignores_its_batch_mates", "batch mates")
class CentresTheBatch(Net):
    def forward(self, x, calendar):
        return super().forward(x - x.mean(0), calendar)


@caught_by("never_sees_the_future", "after an origin")
class ScalesByTheWholeSeries(Mean):
    def predict(self, windows):
        return super().predict(windows) + next(windows.iterate_series()).values.mean()


@caught_by("never_sees_the_future", "its own value")
class CopiesItsTargets(Net):
    reads_covariates = reads_actuals = True

    def forward(self, x, covariates):
        return super().forward(x[:, -self.shape.lookback :], None)[..., None]


@caught_by("takes_several_channels", "different channels")
class FirstChannelOnly(Mean):
    def extend(self, windows, n):
        return super().extend(windows[..., :1], n).repeat(windows.shape[2], 2)


@caught_by("takes_a_list_of_series", "ValueError")
class OneSeriesOnly(Mean):
    def fit(self, panel, context):
        [self.start] = panel.starts


caught_by("takes_covariates", "must support", Options, capabilities=Capabilities(False, False, True))(NaiveDrift)
caught_by("takes_covariates", "covariates must be used", capabilities=Capabilities(covariates=True))(Mean)


@caught_by("takes_covariates", "covariates must be used")
class IgnoresCovariates(Net):
    reads_covariates = True

    def forward(self, x, covariates):
        return super().forward(x, None)[..., None]


class WithQuantiles(MeanOptions):
    quantiles: Levels = ()


@caught_by("gives_ordered_quantiles", "in order", WithQuantiles)
class Crossed(Mean):
    quantile_levels = property(lambda self: self.options.quantiles)

    def predict(self, windows):
        return super().predict(windows) - np.array(self.quantile_levels)


@caught_by("gives_ordered_quantiles", "levels must differ", WithQuantiles)
class RepeatsThePoint(Crossed):
    def predict(self, windows):
        return Mean.predict(self, windows).repeat(len(self.quantile_levels), 3)


@caught_by("gives_ordered_quantiles", "must be those asked for", WithQuantiles)
class HasOtherLevels(Crossed):
    quantile_levels = (0.2, 0.5, 0.8)

    def predict(self, windows):
        return super().predict(windows)[..., ::-1]


class ClaimsAlike(NeuralOptions):
    treats_channels_alike = property(lambda self: True)


@caught_by("treats_channels_alike", "other channels", ClaimsAlike)
class MixesChannels(Net):
    def forward(self, x, calendar):
        return super().forward(x + x.mean(2, keepdim=True), calendar)


def build_options_with_space(**space):
    return type("Searching", (MeanOptions,), {"space": classmethod(lambda cls: space), "__module__": __name__})


for message, options in {
    "must not be empty": build_options_with_space(),
    "'step', which is no option": build_options_with_space(step=Range(1, 5)),
    "'limit', which is no option": build_options_with_space(steps=Range(1, 5, at_most="limit")),
    "must be a Range or a Choice": build_options_with_space(steps=[1, 2]),
    "steps=0": build_options_with_space(steps=Choice(1, 0, 2)),
    "fractional": build_options_with_space(steps=Range(1.0, 5.0)),
    "must work at {'steps': 500}": build_options_with_space(steps=Range(1, 500)),
}.items():
    caught_by("has_a_valid_search_space", message, options)(Mean)


@caught_by("saves_and_loads", "load must restore")
@caught_by("saves_without_pickle", "exported state must restore")
class ForgetsItsRandomChoice(Net):
    def __init__(self, shape, options):
        super().__init__(shape, options)
        self.order = torch.randperm(shape.lookback)

    def forward(self, x, calendar):
        return super().forward(x[:, self.order], calendar)


@caught_by("load_in_a_new_process", "alike in a new process")
class KeepsItsFitOnTheClass(Mean):
    spread = 0

    def fit(self, panel, context):
        type(self).spread = panel.target.values.std()

    def extend(self, windows, n):
        return super().extend(windows, n) + self.spread
