import pandas as pd
import pytest
from rich.console import Console

from zoo.report.terminal.forecast import build_forecast_summary


@pytest.mark.parametrize("expected_cells", [["0.00212", "0.00201", "0.00223"], ["1,010.21", "1,010.19", "1,010.24"]])
def test_a_measurement_keeps_the_digits_that_distinguish_its_bounds(expected_cells):
    sums = {
        name: 2 * float(text.replace(",", ""))
        for name, text in zip(("forecast", "q0.1", "q0.9"), expected_cells, strict=True)
    }
    totals = pd.DataFrame([{"id": "a", "time": 1, "end": 2, **sums, "method": "naive"}])
    with (console := Console(width=100)).capture() as captured:
        console.print(build_forecast_summary(pd.DataFrame(index=[1, 2]), totals, is_demand=False))
    assert ["a", *expected_cells, "naive"] in map(str.split, captured.get().splitlines())
