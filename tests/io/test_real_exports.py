"""Real exported files, checked against their publishers' figures."""

import numpy as np
import pytest

import zoo

LOAD_COLUMN = "Netzlast [MWh] Berechnete Auflösungen"
OPTIONS_AND_SUMMARIES = {
    "champagne_footer.csv": ({}, {"periods": 105, "start": "1964-01-01", "end": "1972-09-01", "total": 499_921}),
    "fred_core_cpi.xlsx": ({}, {"periods": 782, "start": "1957-01-01", "end": "2022-02-01", "total": 103_214.975}),
    "montreal_bikes.csv": (
        {"value": "Berri 1"},
        {"periods": 310, "start": "2012-01-01", "end": "2012-11-05", "total": 925_365},
    ),
    "nasdaq_dollar_quotes.csv": (
        {"value": "Close/Last"},
        {"values": 2518, "start": "2010-03-01", "end": "2020-02-28", "total": 288_989.6571, "kind": "measurement"},
    ),
    "air_quality_uci.csv": (
        {"value": "CO(GT)", "missing": -200},
        {"periods": 9357, "start": "2004-03-10 18:00:00", "missing": 1683, "total": 16_520.2},
    ),
    "smard_german_load.csv.gz": (
        {"value": LOAD_COLUMN, "timezone": "Europe/Berlin"},
        {"rows_read": 37_775, "periods": 37_775 - 6, "missing": 6, "filled": 0, "total": 2_062_197_580},
    ),
    "world_bank_population_wide.csv": ({}, {"series": 263, "values": 14_623, "total": 2_971_923_498_843}),
}


@pytest.mark.parametrize("name", OPTIONS_AND_SUMMARIES)
def test_each_export_matches_its_summary_and_can_be_forecast_and_predicted(name, public_as_saved, tmp_path):
    options, expected = OPTIONS_AND_SUMMARIES[name]
    result = zoo.forecast(public_as_saved / name, model="linear-regression", horizon=3, out=tmp_path, **options)
    summary = result.dataset.summary()
    assert {key: summary[key] for key in expected} == {**expected, "total": pytest.approx(expected["total"], rel=1e-12)}
    assert len(result.forecast) == 3 * summary["series"]
    assert np.isfinite(result.forecast["forecast"]).all()
    assert zoo.predict(tmp_path, public_as_saved / name).forecast.equals(result.forecast)


def test_skipped_series_sentinels_and_repeated_hours_are_reported(public_as_saved):
    assert "'Not classified'" in zoo.read(public_as_saved / "world_bank_population_wide.csv").describe()
    assert "--missing -200" in zoo.read(public_as_saved / "air_quality_uci.csv", value="CO(GT)").describe()
    with pytest.raises(zoo.InputError, match=r"2021-10-31 02:00:00 repeats .* --timezone"):
        zoo.read(public_as_saved / "smard_german_load.csv.gz", value=LOAD_COLUMN)
