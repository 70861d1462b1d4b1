"""Permissive patterns that detect dates, numbers and their headers. They do not validate or parse."""

import re

CURRENCY = r"(?:(?:US|[ACR])?\$|[€£¥₹₽₩₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč)"
SPACES = " \u00a0\u202f\u2009"
_CLOCK_TIME = r"\d{1,2}(?::\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m)?|\s?[ap]m)"
UTC_OFFSET = r"\s?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
ZONE_NAME = r" (?:[CEW]ES?T|MES?Z|BST|[ECMP][SD]T)"
ISO_WEEK = r"\d{4}[- ]?w\d{1,2}"
WEEK_THEN_YEAR = r"(?:[kc]?w|week) ?(\d{1,2})[-/., ]+(\d{4})"
QUARTER = r"\d{4}[- ]?q[1-4]|q[1-4][-/ ]?\d{4}"
YEAR_LAST_DATE = r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)\b"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTH_NAMES = {
    "Jan": "jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari",
    "Feb": "feb february februar fév févr février febrero febbraio fev fevereiro februari",
    "Mar": "mar march mär märz mrz mars marzo março mrt maart",
    "Apr": "apr april avr avril abr abril aprile",
    "May": "may mai mayo mag maggio maio mei",
    "Jun": "jun june juni juin junio giu giugno junho",
    "Jul": "jul july juli juil juillet julio lug luglio julho",
    "Aug": "aug august août ago agosto augustus",
    "Sep": "sep sept september septembre septiembre set settembre setembro",
    "Oct": "oct october okt oktober octobre octubre ott ottobre out outubro",
    "Nov": "nov november novembre noviembre novembro",
    "Dec": "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
}
MONTH = rf"(?:{'|'.join(sorted(' '.join(MONTH_NAMES.values()).split(), key=len, reverse=True))})\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE_FORMATS = [
    ISO_WEEK,
    WEEK_THEN_YEAR,
    r"\d{4}[-/.] ?\d{1,2}[-/.] ?\d{1,2}\.?",
    r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d{4}|\d\d)",
    r"\d{4}[-/m]\d{1,2}",
    r"\d{1,2}[-/]\d{4}",
    r"(?:0\d|1[0-2])\.(?:19|20)\d\d",
    r"\d{4}年\d{1,2}月(?:\d{1,2}日)?",
    r"\d{8}t\d{4}(?:\d\d)?",
    QUARTER,
    rf"(?:{_DAY}[-/ ]?)?{MONTH}[-/,' ]*(?:\d{{4}}|\d\d)",
    rf"{MONTH} {_DAY},? \d{{4}}",
    rf"\d{{4}}[- ]{MONTH}(?:[- ]\d{{1,2}})?",
]

DATE = re.compile(
    rf"(?:{WEEKDAY})?(?:{'|'.join(_DATE_FORMATS)})(?:(?:t|,? +){_CLOCK_TIME}(?:{UTC_OFFSET}|{ZONE_NAME})?)?", re.I
)
_SIGN = rf"[-−+(]?{CURRENCY}?[{SPACES}]?-?"
NUMBER = re.compile(rf"{_SIGN}[.,]?\d[\d.,'’{SPACES}]*(?:[eE][-+]?\d+)?[{SPACES}]?(?:%|{CURRENCY})?[-)]?")
TIME_HEADER = re.compile(r"(^|[\W_])(date|datum|datetime|time|timestamp|ds|day|week|month|year|period)($|[\W_])", re.I)
TIME_OF_DAY = re.compile(rf"{_CLOCK_TIME}|[012]\d\.[0-5]\d\.[0-5]\d", re.IGNORECASE)
HOUR_HEADERS = {"hour", "hr"}


def split_header_words(name: str) -> set[str]:
    """Return the lowercase words of the header `name`, split at non-letters and camelCase boundaries."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
