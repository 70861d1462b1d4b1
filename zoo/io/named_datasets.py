"""The nine datasets of the long-horizon literature: their locations, and the statistics that identify them."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from zoo.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

REPOSITORY = "thuml/Time-Series-Library"
_ETT_HOURLY_SPLIT = (12 * 30 * 24, 4 * 30 * 24, 4 * 30 * 24)
_ETT_15MIN_SPLIT = (12 * 30 * 96, 4 * 30 * 96, 4 * 30 * 96)


@dataclass(frozen=True)
class NamedDataset:
    """A published benchmark dataset.

    Attributes:
        name: The name that users pass in place of a path.
        path: The file's path in the Hugging Face repository.
        shape: The row and channel counts.
        target_mean: The mean of the column OT, to the precision that is compared. A file hash would not identify
            the dataset, because copies differ in their line endings.
        freq: The pandas frequency of its rows.
        split_rows: The published training, validation and test row counts; None if the split is by fractions.
    """

    name: str
    path: str
    shape: tuple[int, int]
    target_mean: str
    freq: str
    split_rows: tuple[int, int, int] | None = None

    def __str__(self) -> str:
        row_count, channel_count = self.shape
        size = f"{row_count:,} rows × {channel_count} channels"
        return f"{self.name} dataset, which has {size} and a mean OT of {self.target_mean}"

    def matches_values(self, values: "pd.DataFrame") -> bool:
        """Return whether `values`, whose last column is the target, have this dataset's shape and target mean."""
        tolerance = 10.0 ** -len(self.target_mean.partition(".")[2])
        return values.shape == self.shape and abs(values.iloc[:, -1].mean() - float(self.target_mean)) <= tolerance

    def locate_file(self) -> Path:
        """Return the file in ZOO_DATA_DIR, else in the download cache; else download it."""
        file_name = PurePosixPath(self.path).name
        directory = os.environ.get("ZOO_DATA_DIR")
        for relative_path in (file_name, self.path, f"{self.name}.csv") if directory else ():
            for path in (Path(directory or "", relative_path + suffix).expanduser() for suffix in ("", ".gz")):
                if path.is_file():
                    return path

        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached_path = try_to_load_from_cache(REPOSITORY, self.path, repo_type="dataset")
        if isinstance(cached_path, str):
            return Path(cached_path)
        try:
            return Path(hf_hub_download(REPOSITORY, self.path, repo_type="dataset"))
        except Exception as error:  # huggingface_hub propagates any exception of its HTTP client
            destination = (
                f"in {directory} (ZOO_DATA_DIR)" if directory else "in a directory, and set ZOO_DATA_DIR to it"
            )
            raise InputError(
                f"The dataset {self.name!r} could not be downloaded ({type(error).__name__}). "
                f"Fetch https://huggingface.co/datasets/{REPOSITORY}/resolve/main/{self.path} "
                f"and put {file_name} {destination}."
            ) from error


NAMED_DATASETS = {
    dataset.name: dataset
    for dataset in (
        NamedDataset("electricity", "electricity/electricity.csv", (26_304, 321), "3335.884", "h"),
        NamedDataset("etth1", "ETT-small/ETTh1.csv", (17_420, 7), "13.324672", "h", _ETT_HOURLY_SPLIT),
        NamedDataset("etth2", "ETT-small/ETTh2.csv", (17_420, 7), "26.609376", "h", _ETT_HOURLY_SPLIT),
        NamedDataset("ettm1", "ETT-small/ETTm1.csv", (69_680, 7), "13.320642", "15min", _ETT_15MIN_SPLIT),
        NamedDataset("ettm2", "ETT-small/ETTm2.csv", (69_680, 7), "26.609799", "15min", _ETT_15MIN_SPLIT),
        NamedDataset("exchange", "exchange_rate/exchange_rate.csv", (7_588, 8), "0.654418", "D"),
        NamedDataset("ili", "illness/national_illness.csv", (966, 7), "651497.460", "W-TUE"),
        NamedDataset("traffic", "traffic/traffic.csv", (17_544, 862), "0.032", "h"),
        NamedDataset("weather", "weather/weather.csv", (52_696, 21), "417.798615", "10min"),
    )
}
