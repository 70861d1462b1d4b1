"""Validate frequency, time zone and country arguments. Imports no heavy dependency, so errors are immediate."""

import warnings
from typing import TYPE_CHECKING
from zoneinfo import available_timezones

from zoo.errors import InputError, unknown

if TYPE_CHECKING:
    from pandas.tseries.offsets import BaseOffset

_FREQUENCY_ALIASES = {"M": "MS", "Q": "QS", "Y": "YS", "A": "YS", "H": "h", "T": "min"}
_FREQUENCY_ALIASES |= {"d": "D", "w": "W", "m": "MS", "b": "B"}
_FREQUENCY_ALIASES |= {"hourly": "h", "daily": "D", "weekly": "W", "monthly": "MS", "quarterly": "QS", "yearly": "YS"}


def parse_frequency(freq: str) -> "BaseOffset":
    """Return the pandas offset for `freq`: a pandas frequency, or an alias such as "daily"."""
    from pandas.tseries.frequencies import to_offset

    try:
        with warnings.catch_warnings(action="ignore"):
            offset = to_offset(_FREQUENCY_ALIASES.get(freq, freq))
    except ValueError:
        offset = None
    if offset is None or offset.n < 1:
        raise InputError(
            f"Unknown frequency {freq!r}. Choose from: min, h, D, B, W, W-SUN, MS, QS, YS, or a multiple such as 15min."
        )
    return offset


def require_frequency(freq: str) -> None:
    """Raise unless `freq` is a frequency or an integer step size. Common names are checked without pandas."""
    if not freq.isdigit() and freq not in (*_FREQUENCY_ALIASES, *_FREQUENCY_ALIASES.values()):
        parse_frequency(freq)


def resolve_timezone(name: str) -> str:
    """Return the tz database's spelling of the zone `name`, ignoring case."""
    zones_by_casefold = {zone.casefold(): zone for zone in available_timezones()}
    if name.casefold() in zones_by_casefold:
        return zones_by_casefold[name.casefold()]
    city_suffix = "/" + name.casefold().rpartition("/")[2].replace(" ", "_")
    example = next(
        (zone for folded, zone in sorted(zones_by_casefold.items()) if folded.endswith(city_suffix)), "Europe/Berlin"
    )
    raise InputError(f"Unknown time zone {name!r}. Give a name from the tz database, such as {example}.")


def require_country(code: str) -> None:
    """Raise unless `code` is a country with a holiday calendar: `DE`, or `DE-BY` with a subdivision."""
    import holidays

    country, _, subdivision = code.partition("-")
    supported = holidays.list_supported_countries(include_aliases=False)
    if country not in supported:
        raise unknown("country", country, supported)
    if subdivision and subdivision not in supported[country]:
        raise unknown(f"subdivision of {country}", subdivision, supported[country])
