"""What a forecaster is asked for, and how it divides a history."""

from dataclasses import dataclass
from typing import Any, Self

from zoo.config.model import ModelConfig
from zoo.config.training import TrainingConfig
from zoo.errors import InputError
from zoo.frequency import get_frequency_defaults
from zoo.io.argument_validation import require_country
from zoo.io.dataset import Dataset
from zoo.options.training import USUAL_QUANTILES
from zoo.registry import registry

_QUARTER_IN_DAYS = 90


@dataclass(frozen=True)
class ForecastPlan:
    """The settings of one forecaster, resolved against its data.

    Attributes:
        model: The registered name.
        options: Those that differ from the model's defaults.
        horizon: The periods to forecast.
        lookback: The periods in an input window.
        held_out_count: The newest periods, which at first only validate and calibrate. 0 if the history is too short.
        quantiles: The levels to forecast, the median among them.
        holidays: The country code whose public holidays are a covariate.
        seed: Seeds every random choice.
        is_paper_preset: Whether the preset is `paper`.
        min_recent_count: Fallbacks and error scales read at least these periods, even if the look-back is shorter.
        adjusts_intermittent_totals: Whether the totals of intermittent demand are raised towards its recent mean.
    """

    model: str
    options: dict[str, Any]
    horizon: int
    lookback: int
    held_out_count: int
    quantiles: tuple[float, ...]
    holidays: str | None
    seed: int
    is_paper_preset: bool
    min_recent_count: int
    adjusts_intermittent_totals: bool

    @property
    def model_config(self) -> ModelConfig:
        return ModelConfig(self.model, self.options, self.lookback, self.horizon, self.seed)

    @classmethod
    def from_config(
        cls, dataset: Dataset, name: str, config: TrainingConfig, horizon: int, quantiles: tuple[float, ...], seed: int
    ) -> Self:
        """For the model `name` of a command's `config`, on `dataset`, with this `horizon`, `quantiles` and `seed`."""
        requested = ModelConfig(
            name, config.get_options_by_model()[name], config.get_lookback(name) or 0, horizon, seed
        )
        return cls.from_model_config(dataset, requested, config.preset, quantiles, config.holidays)

    @classmethod
    def from_model_config(
        cls, dataset: Dataset, requested: ModelConfig, preset: str, quantiles: tuple[float, ...], holidays: str | None
    ) -> Self:
        """Raises `InputError` if the model cannot do what is requested with this history.

        Args:
            dataset: The training data.
            requested: A look-back of 0 stands for the default.
            preset: "default" or "paper".
            quantiles: The levels to forecast.
            holidays: A country code, or None.
        """
        spec, period_count, horizon = registry().get(requested.model), dataset.period_count, requested.horizon
        options = spec.configure(requested.options, preset)
        if "quantiles" in type(options).model_fields and "quantiles" not in requested.options:
            options = spec.configure({**requested.options, "quantiles": USUAL_QUANTILES}, preset)
        if holidays:
            require_country(holidays)

        held_out_count = _count_held_out_periods(period_count, horizon, requested.lookback)
        limit = period_count - held_out_count - horizon
        default = (options.paper_lookback(None) if preset == "paper" else None) or _get_default_lookback(dataset)
        lookback = requested.lookback or min(default, cls.get_max_lookback(period_count, horizon))
        if requested.lookback > max(limit, 1):
            raise InputError(
                f"{dataset.name} has too few periods ({period_count}) for a look-back of {lookback} with a horizon of "
                f"{horizon}. Leave --lookback out{f', or choose one from 1 to {limit}' * (limit > 0)}."
            )
        spec.check(options, lookback, horizon, dataset.name)
        return cls(
            model=requested.model,
            options=options.model_dump(mode="json", exclude_unset=True),
            horizon=horizon,
            lookback=lookback,
            held_out_count=held_out_count,
            quantiles=quantiles,
            holidays=holidays,
            seed=requested.seed,
            is_paper_preset=preset == "paper",
            min_recent_count=default if dataset.is_demand and not requested.lookback else 0,
            adjusts_intermittent_totals=dataset.is_demand,
        )

    @staticmethod
    def get_max_lookback(period_count: int, horizon: int) -> int:
        """The longest look-back that leaves enough training windows of this `horizon` in `period_count` periods."""
        return max(1, 2 * (period_count - _count_held_out_periods(period_count, horizon) - horizon) // 3)


def _count_held_out_periods(period_count: int, horizon: int, lookback: int = 0) -> int:
    count = max(horizon, min(period_count // 4, max(4 * horizon, 56)))
    return count if period_count - count - horizon >= max(8, lookback) else 0


def _get_default_lookback(dataset: Dataset) -> int:
    defaults = get_frequency_defaults(dataset.freq)
    return _QUARTER_IN_DAYS if defaults.season in (5, 7) else defaults.lookback
