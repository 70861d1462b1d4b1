import optuna
import pytest

from zoo.tuning.pruner import CurrentValueMedianPruner


@pytest.mark.parametrize(
    ("errors", "expected_step"),
    [([9] * 9, 5), ([1, 1, 1, 1, 1, 1, 1, 3, 3], 7), ([9, 8, 7, 6, 5, 4, 3, 2, 1], None), ([2.01] * 9, None)],
    ids=["bad", "overfits after the other has ended", "starts slowly", "as good as the other"],
)
def test_prunes_by_the_current_error(errors, expected_step):
    study = optuna.create_study(pruner=CurrentValueMedianPruner())
    study.add_trial(optuna.trial.create_trial(value=2, intermediate_values=dict.fromkeys(range(6), 2)))
    trial = study.ask()
    decisions = [trial.report(error, step) or trial.should_prune() for step, error in enumerate(errors)]
    assert (decisions.index(True) if any(decisions) else None) == expected_step
