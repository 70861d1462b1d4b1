import numpy as np
import pandas as pd
import pytest

import zoo

BERLIN = "Europe/Berlin"


def make_hourly_index(first_day, last_day):
    return pd.date_range(first_day, f"{last_day} 23:00", freq="h", tz=BERLIN)


TIME_FORMATTERS = {
    "local": lambda times: times.strftime("%Y-%m-%d %H:%M"),
    "with offsets": lambda times: times.astype(str),
    "in UTC": lambda times: times.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ"),
    "Unix seconds": lambda times: times.as_unit("s").astype("int64"),
}


@pytest.mark.parametrize("time_format", TIME_FORMATTERS)
@pytest.mark.parametrize(("day", "hour_count"), [("2023-10-29", 25), ("2023-03-26", 23)])
def test_a_daylight_saving_transition_day_has_23_or_25_hours(time_format, day, hour_count):
    table = pd.DataFrame({"time": TIME_FORMATTERS[time_format](make_hourly_index(day, day)), "sales": 1})
    hourly = zoo.read(table, timezone=BERLIN)
    assert hourly.frame["sales"].tolist() == [1] * hour_count
    assert (hourly.summary()["start"], hourly.summary()["end"]) == (day, f"{day} 23:00:00")
    assert zoo.read(table, timezone=BERLIN, freq="D").frame["sales"].to_dict() == {pd.Timestamp(day): hour_count}


@pytest.mark.parametrize("order", [1, -1])
def test_row_order_resolves_an_ambiguous_hour_in_each_series(order):
    times = make_hourly_index("2023-10-28", "2023-10-29").tz_localize(None)
    table = pd.concat(pd.DataFrame({"time": times, "meter": name, "y": np.arange(49) + 0.5}) for name in "AB")
    frame = zoo.read(table[::order], timezone="europe/berlin").frame
    assert frame["A"].tolist() == frame["B"].tolist() == list(np.arange(49) + 0.5)


def test_utc_transactions_are_summed_by_local_day():
    transactions = pd.DataFrame(
        {"time": ["2024-07-01T21:59Z", "2024-07-01T22:01Z", "2024-07-02T10:13Z"], "item": "A", "qty": 1}
    )
    assert zoo.read(transactions).frame["A"].tolist() == [2, 1]
    assert zoo.read(transactions, timezone=BERLIN).frame["A"].tolist() == [1, 2]


@pytest.mark.parametrize("freq", ["6h", "D"])
def test_periods_longer_than_an_hour_stay_in_local_time(freq):
    times = pd.date_range("2023-10-20", periods=60, freq=freq)
    assert zoo.read(pd.DataFrame({"y": 1.5}, times), timezone=BERLIN).frame.index.equals(times)


def test_utc_offsets_resolve_an_ambiguous_hour_despite_many_gaps():
    table = pd.DataFrame({"y": np.arange(49) + 0.5}, make_hourly_index("2023-10-28", "2023-10-29"))
    frame = zoo.read(table.drop(table.index[[3, 7, 11, 15, 40]])).frame
    assert frame["y"].interpolate().tolist() == table["y"].tolist()


@pytest.mark.parametrize("options", [{}, {"timezone": BERLIN}])
def test_a_saved_model_appends_new_hours_across_a_daylight_saving_transition(options, tmp_path):
    times = make_hourly_index("2023-10-15", "2023-10-29")[:-12]
    table = pd.DataFrame({"y": np.arange(len(times)) + 0.5}, times.astype(str).rename("time"))
    zoo.forecast(table[:-16], model="seasonal-naive", horizon=2, out=tmp_path, **options)
    forecast = zoo.predict(tmp_path, table[-16:]).forecast
    assert forecast["time"][0] == pd.Timestamp("2023-10-29 12:00")
    assert forecast["forecast"].tolist() == pytest.approx(table["y"][-24:-22].tolist())


def test_a_forecast_is_in_local_time():
    table = pd.DataFrame({"y": 1.5}, make_hourly_index("2023-07-01", "2023-07-03").tz_localize(None))
    forecast = zoo.forecast(table, model="naive", horizon=1, timezone=BERLIN).forecast
    assert forecast["time"].tolist() == [pd.Timestamp("2023-07-04")]


@pytest.mark.parametrize(
    ("zone", "message"),
    [("New York", "such as America/New_York"), (BERLIN, "row 2: 2023-03-26 02:00:00 does not exist in Europe/Berlin")],
)
def test_an_unknown_or_inconsistent_zone_is_rejected(zone, message):
    with pytest.raises(zoo.InputError, match=message):
        zoo.read(pd.DataFrame({"y": 1.5}, pd.date_range("2023-03-26", periods=5, freq="h")), timezone=zone)
