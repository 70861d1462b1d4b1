import numpy as np
import pytest
import torch
from darts import TimeSeries
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

import zoo
from zoo.adapters.conversion import DartsData, to_panel
from zoo.core.windows import Windows
from zoo.errors import InputError
from zoo.nn.decomposition import compute_moving_average
from zoo.nn.network import Shape
from zoo.registry import registry
from zoo_linear.window_sums import compute_window_gram, sum_over_windows

L, H = 12, 4


def build_network(name, individual):
    spec = registry().get(name)
    return spec.load()(Shape(30, 5, 3), spec.configure({"individual": individual})).double()


def apply_layer(layer, x):
    sets = [channel % len(layer.weight) for channel in range(3)]
    return torch.stack([x[..., c] @ layer.weight[at].T + layer.bias[at] for c, at in enumerate(sets)], 2)


@pytest.mark.parametrize("individual", [False, True])
@pytest.mark.parametrize("name", ["linear", "nlinear", "dlinear"])
def test_the_linear_family_follows_its_formulas(name, individual, agree):
    network, x = build_network(name, individual), torch.randn(2, 30, 3, dtype=torch.float64, requires_grad=True)
    if name == "dlinear":
        trend = compute_moving_average(x.transpose(0, 1), 25).transpose(0, 1)
        plain = apply_layer(network.seasonal, x - trend) + apply_layer(network.trend, trend)
    else:
        last = x[:, -1:] * (name == "nlinear")
        plain = apply_layer(network, x - last) + last
    agree(network(x, None), plain, [x, *network.parameters()])


def draw_walk(length=200, channels=2, seed=0):
    random = np.random.default_rng(seed)
    wave = np.sin(np.arange(length)[:, None] * (1 + np.arange(channels)))
    return wave + 0.2 * random.standard_normal((length, channels)).cumsum(0)


def tabulate_windows(values):
    """The features and targets of every window of one channel."""
    x, y = np.split(sliding_window_view(values, L + H), [L], axis=1)
    mean = x.mean(1, keepdims=True)
    return np.c_[x - mean, x.std(1)], y - mean


def solve_least_squares(columns, penalty, weights=None):
    features, targets = map(
        np.vstack, zip(*(tabulate_windows(column / column.std()) for column in columns), strict=True)
    )
    if weights is not None:
        features, targets = features * np.sqrt(weights)[:, None], targets * np.sqrt(weights)[:, None]
    prior = np.sqrt(penalty * (features**2).sum(0).mean()) * np.eye(L + 1)
    return np.linalg.lstsq(np.vstack([features, prior]), np.vstack([targets, np.zeros((L + 1, H))]))[0]


def create_ridge(**options):
    return zoo.create("ridge", input_chunk_length=L, output_chunk_length=H, **options)


def to_series(values):
    return TimeSeries.from_values(values)


@pytest.mark.parametrize("weights", [np.ones(5000), np.random.default_rng(0).random(5000), np.ones(1)])
def test_the_recurrence_gives_the_gram_matrix(weights):
    values = draw_walk(len(weights) + 8)[:, 0]
    windows = sliding_window_view(values, 9)
    assert_allclose(compute_window_gram(values, weights), windows.T * weights @ windows, rtol=1e-9)


def test_errors_of_all_penalties_need_no_forecast():
    train, held = draw_walk().T.copy()
    sums, held_sums = (sum_over_windows(values, np.ones(200 - L - H + 1), L) for values in (train, held))
    (features, targets), penalties = tabulate_windows(held), np.array([0.01, 10, 1000])
    plain = [((features @ sums.solve(penalty) - targets) ** 2).sum() - (targets**2).sum() for penalty in penalties]
    assert_allclose(sums.compute_held_out_errors(held_sums, penalties), plain, rtol=1e-7)


@pytest.mark.parametrize("individual", [False, True])
def test_ridge_is_least_squares_on_every_window_of_every_series(individual):
    parts = [draw_walk() * [1e3, 1e-3] + [1e7, 0], draw_walk(57, seed=1)]
    model = create_ridge(penalty=0.01, individual=individual).fit([to_series(part) for part in parts])
    for channel in range(2):
        columns = [part[:, c] for part in parts for c in ([channel] if individual else [0, 1])]
        x = parts[0][-L:, channel]
        expected = np.r_[x - x.mean(), x.std()] @ solve_least_squares(columns, 0.01) + x.mean()
        assert_allclose(
            model.predict(H, to_series(parts[0])).values()[:, channel], expected, rtol=0, atol=1e-5 * x.std()
        )


@pytest.mark.parametrize(("gaps", "left_out"), [(slice(90, 95), True), (slice(0, None, 3), False)])
def test_a_window_counts_by_the_weights_of_its_targets(gaps, left_out):
    values, weights = draw_walk(channels=1), np.linspace(1, 2, 200)
    weights[gaps] = 0
    of_targets = sliding_window_view(weights[L:], H)
    expected = solve_least_squares(values.T, 0.01, of_targets.mean(1) * (of_targets.all(1) if left_out else 1))
    model = create_ridge(penalty=0.01).fit(to_series(values), sample_weight=to_series(weights))
    assert_allclose(model.model.coefficients[0], expected, atol=1e-6)


@pytest.mark.parametrize("validated", [False, True])
def test_validation_chooses_between_shared_and_individual_weights(validated):
    def count_weight_sets(values):
        train, validation = (
            (to_series(values[:-100]), to_series(values[-100:])) if validated else (to_series(values), None)
        )
        return len(create_ridge().fit(train, val_series=validation).model.coefficients)

    noise = np.random.default_rng(0).standard_normal((400, 8))
    assert count_weight_sets(np.c_[noise[:, 0], noise[:, 1].cumsum()]) == 2
    assert count_weight_sets(noise.cumsum(0)[:200]) == 1


def test_validation_shrinks_noise_and_spares_a_clean_wave():
    wave, noise = np.sin(np.arange(205.0)), np.random.default_rng(0).standard_normal(200)
    assert_allclose(create_ridge().fit(to_series(wave[:200])).predict(5).values()[:, 0], wave[200:], atol=1e-3)
    chosen, slight = (create_ridge(penalty=p).fit(to_series(noise)).model.coefficients for p in (None, 1e-6))
    assert np.abs(chosen).sum() < np.abs(slight).sum()


@pytest.mark.parametrize("length", [L + H, 100])
def test_a_constant_stays_constant(length):
    assert_allclose(create_ridge().fit(to_series(np.full((length, 2), 0.1))).predict(9).values(), 0.1)


def test_state_restores_without_pickle():
    data, restored = to_series(draw_walk()), create_ridge()
    model = create_ridge(individual=True).fit(data)
    restored.model.restore_state(model.model.export_state())
    windows = Windows.from_ends(to_panel(DartsData([data])), H)
    assert_allclose(restored.model.predict(windows)[0, ..., 0], model.predict(H).values())


def test_bad_input_is_refused():
    data = to_series(draw_walk())
    with pytest.raises(InputError, match="needs 16"):
        create_ridge().fit(data[:15])
    with pytest.raises(InputError, match="missing or infinite"):
        create_ridge().fit(to_series(np.r_[np.nan, draw_walk()[:, 0]]))
    with pytest.raises(InputError, match="Every sample weight is zero"):
        create_ridge().fit(data, sample_weight=data * 0)
    with pytest.raises(InputError, match="val_series has 3"):
        create_ridge().fit(data, val_series=to_series(draw_walk(channels=3)))
    with pytest.raises(InputError, match="weights for 2 components"):
        create_ridge(individual=True).fit(data).predict(1, to_series(draw_walk(channels=3)))


def test_unset_options_can_be_spelt_as_they_are_listed():
    spec = registry().get("ridge")
    assert spec.configure({"penalty": "none", "individual": "none"}) == spec.configure({})
