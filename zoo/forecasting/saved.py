"""`zoo.load` and `zoo.predict`: a fitted forecaster with all that it needs to read and forecast newer data."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from zoo.config.reading import ReadOptions
from zoo.core.device import check_device
from zoo.core.failures import wrap_model_errors
from zoo.core.model import Model
from zoo.errors import InputError, ZooError
from zoo.forecasting.forecaster import Forecaster
from zoo.forecasting.inputs.encoding import require_future_covariates
from zoo.forecasting.serialization import build_manifest, deserialize_model, serialize_model
from zoo.forecasting.stored_history import StoredHistory
from zoo.forecasting.tables import KIND, TABLE_FILES, ForecastTables, tabulate_forecasts
from zoo.io.dataset import Dataset
from zoo.io.output import check_output_ownership, escape_formulas, lock_output_directory
from zoo.io.sources import Source, read_unfiltered
from zoo.registry import registry
from zoo.storage import saved_models
from zoo.storage.saved_model_schema import ModelRecord

log = logging.getLogger("zoo")


@dataclass(frozen=True, eq=False)
class SavedModel:
    """What `zoo.load` returns, and the `model` of the result of `zoo.forecast`.

    Attributes:
        forecaster: Makes the forecasts.
        reading: How the training data was read, and so how newer data will be.
        history: The end of the training data.
    """

    forecaster: Forecaster
    reading: ReadOptions
    history: StoredHistory

    @classmethod
    def from_forecaster(cls, forecaster: Forecaster, dataset: Dataset, requested: ReadOptions) -> Self:
        """Of a `forecaster` that was fitted on `dataset`, which was read with the `requested` options."""
        value = dataset.reading.value if dataset.reading.id else requested.value  # a wide table may gain series
        reading = dataset.reading.to_read_options(value=value, sheet=None)
        return cls(forecaster, reading, StoredHistory.from_dataset(dataset, forecaster.get_max_history(dataset)))

    @property
    def model(self) -> Model:
        """The fitted model inside. It works on scaled series."""
        return self.forecaster.predictor.model

    @property
    def members(self) -> pd.DataFrame:
        """What a model that combines others tried and chose. Empty for any other."""
        return pd.DataFrame(self.model.member_records)

    @property
    def can_be_saved(self) -> bool:
        return self.model.traits.can_export

    def predict(self, data: Source, *, out: str | os.PathLike[str] | None = None, **reading: Any) -> ForecastTables:
        """Forecast from the end of newer data, with no training.

        Args:
            data: As for `zoo.read`. It need not repeat the training data.
            out: The output directory. None writes nothing.
            reading: Keywords of `zoo.read` that change how `data` is read.
        """
        if out is not None:
            check_output_ownership(Path(out), KIND, TABLE_FILES)
        dataset = self.read_dataset(data, ReadOptions.from_arguments(reading))
        with wrap_model_errors(self.forecaster.plan.model):
            tables = ForecastTables(*tabulate_forecasts(self.forecaster, dataset), dataset)
        if out is not None:
            with lock_output_directory(Path(out), KIND, TABLE_FILES):
                tables.write_output(Path(out), build_manifest(self.forecaster), {})
        return tables

    def read_dataset(self, data: Source, changes: ReadOptions) -> Dataset:
        """Read newer `data` as the training data was, but for the `changes`, and join it to the stored history."""
        reading = self.reading.to_read_options(**{"freq": self.history.freq, **changes.model_dump(exclude_unset=True)})
        dataset = read_unfiltered(data, reading)
        log.info(dataset.describe())
        dataset = self._match_ids(self._match_columns(dataset))
        if changes.top:
            dataset = dataset.select_largest(changes.top)
        elif self.reading.top:
            if not len(series := np.flatnonzero(dataset.ids.isin(self.history.ids))):
                raise InputError(
                    f"{dataset.name} has none of the {self.reading.top} series that the model was fitted on."
                )
            dataset = dataset.select_indices(series)
        dataset = prepare_dataset(self.history.prepend_to(dataset))
        require_future_covariates(dataset, self.forecaster.plan.horizon)
        return dataset

    def _match_columns(self, dataset: Dataset) -> Dataset:
        """Require the kind and the covariates of the training data, and give those the case that they had there."""
        expected, actual = self.reading.model_dump(), dataset.reading.model_dump()
        for role in ("kind", "static", "past", "future"):
            if _fold_case(actual[role]) != _fold_case(expected[role]):
                raise InputError(f"The model was fitted with --{role} {expected[role]}, not {actual[role]}.")
        return replace(
            dataset,
            panel=replace(dataset.panel, static=dataset.static.set_axis(list(self.reading.static), axis=1)),
            past_names=self.reading.past,
            future_lengths=dict(zip(self.reading.future, dataset.future_lengths.values(), strict=True)),
        )

    def _match_ids(self, dataset: Dataset) -> Dataset:
        """Restore the training data's form of ids that differ only in a column name's case, or by our CSV escape."""
        stored_ids = self.history.ids.tolist()
        known = set(stored_ids)
        if not dataset.reading.id:
            by_folded = {name.casefold(): name for name in stored_ids}
            unknown = set(dataset.ids.tolist()) - known
            dataset = dataset.rename_series({name: by_folded.get(name.casefold(), name) for name in unknown})
        present = set(dataset.ids.tolist())
        unknown, escapes = present - known, zip(escape_formulas(stored_ids), stored_ids, strict=True)
        unescaped = {escaped: name for escaped, name in escapes if escaped in unknown and name not in present}
        return dataset.rename_series(unescaped) if unescaped else dataset

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to the directory `folder`, from which `zoo.load` reads it."""
        saved_models.write_model(Path(folder), self.to_record())

    def to_record(self) -> ModelRecord:
        """The model as plain data. Raises `ZooError` unless it `can_be_saved`."""
        if not self.can_be_saved:
            raise ZooError(f"{self.forecaster.plan.model} cannot be saved without pickle: it has no export_state.")
        return serialize_model(self.forecaster, self.reading, self.history)


def load(path: str | os.PathLike[str], device: str = "auto") -> SavedModel:
    """Load a model that `zoo forecast` saved, in this release or an earlier one.

    Args:
        path: The model's directory, or the output directory that holds it.
        device: "auto", "cpu" or "cuda".
    """
    directory, settings = saved_models.read_settings(Path(path))
    check_device(device)
    try:
        for name, package in saved_models.get_required_packages(settings).items():
            if name not in registry().packages:
                raise InputError(f"{path} needs the model {name!r} of {package}, which is not installed.")
        return SavedModel(*deserialize_model(saved_models.read_model(directory, settings), device))
    except ZooError:
        raise
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its settings do not fit its arrays ({error!r:.200}).") from error


def predict(
    model: SavedModel | str | os.PathLike[str], data: Source, *, device: str = "auto", **settings: Any
) -> ForecastTables:
    """Forecast newer data with a saved model, with no training.

    Args:
        model: A loaded model, or a path as for `zoo.load`.
        data: As for `zoo.read`. It need not repeat the training data.
        device: Where a model that is loaded here runs.
        settings: `out`, the output directory, and keywords of `zoo.read`.
    """
    return (model if isinstance(model, SavedModel) else load(model, device)).predict(data, **settings)


def prepare_dataset(dataset: Dataset) -> Dataset:
    """The `dataset` without an incomplete last period, or series that have no value, of which it warns."""
    prepared = dataset.drop_incomplete_period().drop_empty_series()
    for note in prepared.notes[len(dataset.notes) :]:
        log.warning(f"{dataset.name}: {note}")
    return prepared


def _fold_case(value: Any) -> Any:
    return [name.casefold() for name in value] if isinstance(value, tuple) else value
