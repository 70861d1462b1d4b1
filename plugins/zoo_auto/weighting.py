"""The members' weights: greedy selection (Caruana et al. 2004), shrunk toward the portfolio's prior weights."""

import numpy as np

from zoo.core.quantiles import compute_pinball_loss

_ROUND_COUNT = 30
_PRIOR_STRENGTH, _POOLED_STRENGTH = 120, 15  # in independent windows: of the prior, and of all channels' weights
_STEEPNESS = 8
_MIN_WEIGHT = 0.02  # a smaller weight is not worth the cost of the member's forecasts


def compute_loss(errors: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """The mean over the last two axes of `errors`, forecasts less actuals: squared, or with `levels` pinball loss."""
    if not levels:
        return np.square(errors).mean((-2, -1))
    return compute_pinball_loss(-errors, np.array(levels, errors.dtype)).mean((-2, -1)) / 2


def compute_weights(
    errors: np.ndarray,
    levels: tuple[float, ...],
    prior: np.ndarray,
    is_baseline: np.ndarray,
    effective_count: float,
    shrinkage: float = 1,
) -> np.ndarray:
    """[members, channels], adding up to 1 for each channel.

    Args:
        errors: [members, channels, values, levels or 1]: forecasts less actuals, in comparable units.
        levels: The quantile levels. Empty for point forecasts.
        prior: [members]: the relative weights before validation.
        is_baseline: [members]: those that keep the weight unless the others clearly beat them.
        effective_count: How many independent windows the errors are worth. 0 if they are in-sample.
        shrinkage: Multiplies the strength of the prior.
    """
    member_count, channel_count = errors.shape[:2]
    pooled_errors = errors.reshape(member_count, -1, errors.shape[3])
    losses = compute_loss(pooled_errors, levels).astype(float) + 1e-30
    if not effective_count:  # half goes to the best naive rule, which cannot have overfitted these windows
        is_best_rule = np.arange(member_count) == np.where(is_baseline | (prior == 0), losses, np.inf).argmin()
        prior_weights = _normalise_weights(prior if prior.any() else np.ones(member_count))
        return np.tile(_normalise_weights(prior_weights + is_best_rule * is_baseline.any())[:, None], channel_count)
    prior_weights = weights = _select_greedily(pooled_errors[:, None], levels)[:, 0]
    if prior.any():  # discounted for members whose loss is far above the best
        discounts = (losses[prior > 0].min() / losses).clip(max=1) ** min(effective_count / 3, _STEEPNESS)
        prior_weights = _normalise_weights(prior * discounts)
        weights = _shrink_weights(weights, effective_count, prior_weights, shrinkage * _PRIOR_STRENGTH)
    is_kept = weights >= min(_MIN_WEIGHT, weights.max())
    weights = np.tile(_normalise_weights(weights * is_kept)[:, None], channel_count)
    if channel_count > 1:
        is_kept |= is_baseline  # one channel may be a random walk while the others have a pattern
        channel_weights, count = _select_greedily(errors[is_kept], levels), effective_count / channel_count**0.5
        weights[is_kept] = _shrink_weights(channel_weights, count, weights[is_kept], shrinkage * _POOLED_STRENGTH)
    if not (is_baseline.any() and shrinkage):
        return weights
    best_baseline = np.where(is_baseline, losses, np.inf).argmin()
    combined_loss = float(compute_loss(np.tensordot(prior_weights, pooled_errors, 1), levels)) + 1e-30
    share = _compute_baseline_share(losses[best_baseline] / combined_loss - 1, effective_count / shrinkage)
    return (1 - share) * weights + share * (np.arange(member_count) == best_baseline)[:, None]


def _compute_baseline_share(gain: float, effective_count: float) -> float:
    """One half where the relative `gain` over the baseline is at chance level, about 1/√`effective_count`.

    On a random walk, whatever a model learns is noise, and a short validation may still reward it.
    """
    share = 1 / (1 + float(np.clip(gain * effective_count**0.5, 0, 10)) ** _STEEPNESS)
    return 0 if share < _MIN_WEIGHT else 1 if share > 1 - _MIN_WEIGHT else share


def _shrink_weights(weights: np.ndarray, count: float, prior: np.ndarray, prior_count: float) -> np.ndarray:
    return (prior_count * prior + count * weights) / (prior_count + count)


def _select_greedily(errors: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """For each channel, each round adds the member that most improves the mean so far. Returns the best round's."""
    error_sum, channels = np.zeros_like(errors[0]), np.arange(errors.shape[1])
    picks, round_losses = np.zeros((_ROUND_COUNT, *errors.shape[:2])), np.zeros((_ROUND_COUNT, len(channels)))
    for index in range(_ROUND_COUNT):
        losses = np.array([compute_loss(error_sum + member_errors, levels) for member_errors in errors])
        losses /= (index + 1) ** (1 if levels else 2)
        best_members, round_losses[index] = losses.argmin(0), losses.min(0)
        picks[index, best_members, channels] = 1
        error_sum += errors[best_members, channels]
    return _normalise_weights(picks.cumsum(0)[round_losses.argmin(0), :, channels].T)


def _normalise_weights(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(0)
