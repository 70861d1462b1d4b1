"""The reader's entry point: from a dataset's name, files or frames to a `Dataset`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from zoo.config.reading import Kind, ReadOptions
from zoo.errors import InputError
from zoo.io.assembly import build_dataset
from zoo.io.dataset import Dataset
from zoo.io.loading.column_projection import select_required_columns
from zoo.io.loading.delimited_text import ColumnSelector, select_all_columns
from zoo.io.loading.files import load_file
from zoo.io.loading.unpivot import has_period_columns, unpivot_table
from zoo.io.named_datasets import NAMED_DATASETS, NamedDataset
from zoo.io.paths import EMBEDDED_DATASET, resolve_files
from zoo.io.records import Records, parse_records
from zoo.io.table import Table, concatenate_tables, load_frame

SingleSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series
Source: TypeAlias = SingleSource | Sequence[SingleSource] | Dataset


def read(source: Source = EMBEDDED_DATASET, **read_options: Any) -> Dataset:
    """Read a named dataset, a file, a frame, or a list of files or frames that continue each other.

    Args:
        source: A dataset's name, a path, a glob pattern, a pandas frame or series, or a list of paths or frames.
        **read_options: The flags of `zoo inspect`, such as `time`, `id` and `value`. Unset ones are inferred.
    """
    options = ReadOptions.from_arguments(read_options)
    return read_all_series(source, options).select_largest(options.top)


def read_all_series(source: Source, options: ReadOptions, default_kind: Kind | None = None) -> Dataset:
    """Read all series but empty measurements. The caller applies `options.top`, to the periods it may use.

    Args:
        source: As for `read`.
        options: How to read it.
        default_kind: The kind of a table with one row per series and time; None infers it from the values.
    """
    return read_unfiltered(source, options, default_kind).drop_empty_series()


def read_unfiltered(source: Source, options: ReadOptions, default_kind: Kind | None = None) -> Dataset:
    """Read every series, including empty ones, for which a saved model may hold history.

    `source`, `options` and `default_kind` are as for `read_all_series`.
    """
    if isinstance(source, Dataset):
        return source
    name = source.lower() if isinstance(source, str) else None
    if name == EMBEDDED_DATASET:
        from statsmodels.datasets import co2

        table = load_frame(co2.load_pandas().data.rename_axis("date"))
        return build_dataset(EMBEDDED_DATASET, parse_records(table, options), default_kind)
    if name in NAMED_DATASETS:
        return _read_named_dataset(NAMED_DATASETS[name], options)

    sources = source if isinstance(source, list | tuple) else [source]
    parts = [part for single_source in sources for part in _expand_source(single_source)]
    if not parts:
        raise InputError("No data was given.")
    table, options = _load_table(parts, options)
    name = "data" if isinstance(parts[0], pd.DataFrame) else Path(parts[0].name.removesuffix(".gz")).stem
    records = parse_records(table, options)
    for named_dataset in NAMED_DATASETS.values():
        if records.ids is None and named_dataset.matches_values(records.values):
            return _build_benchmark_dataset(name, records, named_dataset)
    return build_dataset(name, records, default_kind)


def _read_named_dataset(named_dataset: NamedDataset, options: ReadOptions) -> Dataset:
    """Verify the whole file against its published statistics, and then apply `options`."""
    table = load_file(named_dataset.locate_file())
    records = parse_records(table, ReadOptions(time=table.cells.columns[0], kind="measurement"))
    if not named_dataset.matches_values(records.values):
        raise table.make_error(f"this is not the {named_dataset}. To use the file as it is, pass its path.")
    if options.to_read_options() != ReadOptions():
        records = parse_records(table, options)
    return _build_benchmark_dataset(named_dataset.name, records, named_dataset)


def _expand_source(source: SingleSource) -> list[Path] | list[pd.DataFrame]:
    if isinstance(source, pd.DataFrame | pd.Series):
        return [pd.DataFrame(source)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Data must be a dataset's name, a path or a pandas frame, not a {type(source).__name__}.")
    return resolve_files(source)


def _load_table(parts: list[Path | pd.DataFrame], options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Load `parts` as one table, unpivoted if its columns are periods, and return the options that apply to it."""

    def load_part(part: Path | pd.DataFrame, select_columns: ColumnSelector) -> Table:
        if isinstance(part, pd.DataFrame):
            return load_frame(part)
        return load_file(part, select_columns, options.sheet, options.decimal)

    first = load_part(parts[0], partial(select_required_columns, options=options))
    if not has_period_columns(first, options):
        select_same_columns = partial(Table.resolve_columns, requested=list(first.cells))
        return concatenate_tables([first, *(load_part(part, select_same_columns) for part in parts[1:])]), options
    first, long_options = unpivot_table(first, options)
    return concatenate_tables(
        [first, *(unpivot_table(load_part(part, select_all_columns), options)[0] for part in parts[1:])]
    ), long_options


def _build_benchmark_dataset(name: str, records: Records, named_dataset: NamedDataset) -> Dataset:
    """Give the rows consecutive periods, as the published protocol does, though Weather repeats a time and skips 9."""
    order = records.times.sort_values(kind="stable").index
    times = pd.Series(pd.date_range(records.times.min(), periods=len(order), freq=named_dataset.freq), order)
    times = times.reindex(records.times.index)
    dataset = build_dataset(name, replace(records, times=times, clock_times=times, clock=None), "measurement")
    if len(dataset.frame) != named_dataset.shape[0]:
        return dataset
    is_as_published = named_dataset.matches_values(dataset.frame) and not dataset.frame.isna().to_numpy().any()
    return replace(
        dataset, benchmark=named_dataset.name if is_as_published else None, split_rows=named_dataset.split_rows
    )
