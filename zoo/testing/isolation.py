"""A forecast depends on its own past and the seed, and on nothing else."""

from zoo.adapters.conversion import DartsData
from zoo.testing.rules import assert_same, declare_check
from zoo.testing.subject import HORIZON, LOOKBACK, ORIGINS, Subject, waves


@declare_check("draw from torch's generator in a network, and otherwise from one seeded by the random_state argument.")
def repeats_under_a_seed(subject: Subject) -> None:
    again = subject.fitted.untrained_model().fit(subject.series)
    assert_same(again.predict(HORIZON), subject.forecast, "one random_state must give one forecast")


@declare_check("take no mean, maximum or choice over the batch axis, except in training, as BatchNorm does.")
def ignores_its_batch_mates(subject: Subject) -> None:
    rule, data = "a forecast must not depend on its batch mates", DartsData([subject.series])
    assert_same(subject.predict_points(data, ORIGINS)[:1], subject.predict_points(data, ORIGINS[:1]), rule)
    if subject.capabilities.multiple_series:
        mate = 5 * waves(subject.series.width, seed=1) + 3
        assert_same(subject.fitted.predict(HORIZON, series=[mate, subject.series])[1], subject.forecast, rule)


@declare_check(
    "read only the rows before an origin, for scaling too. With reads_actuals, step t may read the steps before t."
)
def never_sees_the_future(subject: Subject) -> None:
    rule, values = "values after an origin must not change its forecast", subject.series.values()
    values[ORIGINS[0] :] += 100
    altered = subject.series.with_values(values)
    assert_same(subject.run_historical_forecasts(altered)[0], subject.backtest[0], rule)
    first, second = (subject.predict_points(DartsData([series]), ORIGINS)[0] for series in (altered, subject.series))
    assert_same(first, second, rule)
    if subject.is_network:
        _check_teacher_forcing_is_causal(subject)


def _check_teacher_forcing_is_causal(subject: Subject) -> None:
    from zoo.nn.network import reads_actuals
    from zoo.testing.networks import BareNetwork  # imports torch

    bare, step = BareNetwork(subject), HORIZON // 2
    if reads_actuals(bare.network):
        x, altered = bare.draw_inputs(LOOKBACK + HORIZON), bare.draw_inputs(LOOKBACK + HORIZON)
        altered[:, LOOKBACK + step :] += 100
        first, second = (bare(values)[:, : step + 1].numpy() for values in (x, altered))
        assert_same(first, second, "in training, a step must not read its own value")


CHECKS = [repeats_under_a_seed, ignores_its_batch_mates, never_sees_the_future]
