"""Dates and times as POSIX seconds, for ordering results."""

import math
import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from goldless.arrays import Floats
from goldless.intake.column import Column
from goldless.intake.errors import make_question
from goldless.intake.vocabulary import is_missing

_HL7_TIMESTAMP = re.compile(r"(\d{8})(\d\d)?(\d\d)?(\d\d(?:\.\d+)?)?([+-]\d{4})?")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d\d")


def parse_timestamp(text: str) -> float:
    """Parse ISO 8601 or an HL7 v2 timestamp. Return NaN for anything else."""
    if match := _HL7_TIMESTAMP.fullmatch(text):
        date, hour, minute, second, offset = match.groups("")
        text = f"{date}T{hour or '00'}{minute or '00'}{second or '00'}{offset}"
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def parse_feed_times(cells: list[str]) -> Floats:
    return Column.from_cells(cells).map(parse_timestamp, np.float64)


def parse_table_times(column: Column) -> Floats:
    values = [value.strip() for value in column.values]
    times = np.array([parse_timestamp(value) for value in values])
    unparsed_codes = [code for code, value in enumerate(values) if math.isnan(times[code]) and not is_missing(value)]
    if unparsed := [values[code] for code in unparsed_codes]:
        pairs = [(int(match[1]), int(match[2])) for value in unparsed if (match := _DAY_AND_MONTH.match(value))]
        is_day_first = any(first > 12 for first, _ in pairs) or all("." in value[:3] for value in unparsed)
        is_month_first = any(second > 12 for _, second in pairs)
        parsed = pd.to_datetime(unparsed, format="mixed", dayfirst=is_day_first, utc=True, errors="coerce")
        if parsed.hasnans or (is_day_first == is_month_first and any(first != second for first, second in pairs)):
            raise make_question(
                "ambiguous_dates",
                "The order of the results matters here, but the dates are ambiguous (01/02/2024 is January or "
                "February). Write them as 2024-02-01, or set `time` to null to use the order of the rows.",
                "time",
                [(None, "Use the order of the rows")],
            )
        times[unparsed_codes] = [timestamp.timestamp() for timestamp in parsed]
    return times[column.codes]
