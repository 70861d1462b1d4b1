import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc/self/status and RLIMIT_DATA")

READ_WITH_MEMORY_LIMIT_SCRIPT = """
import json, resource, sys, zoo
zoo.read()
used = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmData"))
resource.setrlimit(resource.RLIMIT_DATA, (1024 * used + 2**31,) * 2)
for path, freq in json.loads(sys.argv[1]):
    try:
        zoo.read(path, freq=freq)
    except zoo.InputError as error:
        print(error)
"""
PRINT_PEAK_MEMORY_SCRIPT = """
import sys, zoo
print(zoo.read(sys.argv[1]).frame.shape[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def run_python(*arguments):
    return subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True, check=True).stdout


def write_transactions(path, ids, day_count):
    times = np.resize(pd.date_range("2000", periods=day_count).strftime("%Y-%m-%d"), len(ids))
    path.write_text("item,date,qty\n" + "".join(f"{name},{time},1\n" for name, time in zip(ids, times, strict=True)))
    return str(path)


def test_oversized_data_is_rejected_before_its_arrays_are_allocated(tmp_path):
    cases = [
        (write_transactions(tmp_path / "series.csv", range(1_000_001), 5), None),
        (write_transactions(tmp_path / "periods.csv", [1] * 5, 5), "ms"),
        (write_transactions(tmp_path / "cells.csv", range(200_000), 9000), None),  # 14 GB as one array
    ]
    series_error, periods_error, cells_error = run_python(READ_WITH_MEMORY_LIMIT_SCRIPT, json.dumps(cases)).splitlines()
    assert "1,000,001 series is past the limit" in series_error
    assert "345,600,001 periods is past the limit" in periods_error
    assert "200,000 series × 9,000 periods is past the limit" in cells_error


def test_unused_columns_use_no_memory_even_without_flags(tmp_path):
    days = pd.date_range("2024", periods=60).strftime("%Y-%m-%d")
    peak_kilobytes = []
    for unused_count in (0, 9):
        with (tmp_path / "many.csv").open("w") as file:
            file.write("item,date,qty" + "".join(f",note {index}" for index in range(unused_count)) + "\n")
            unused_cells = ",a remark of no use" * unused_count
            file.writelines(f"{item},{day},3{unused_cells}\n" for item in range(30_000) for day in days)
        series_count, kilobytes = map(int, run_python(PRINT_PEAK_MEMORY_SCRIPT, tmp_path / "many.csv").split())
        assert series_count == 30_000
        peak_kilobytes.append(kilobytes)
    assert peak_kilobytes[1] - peak_kilobytes[0] < 50_000  # the columns hold 300 MB
