"""Parses a column of measurements. Its other values decide whether 1,250 is 1.25 or 1250."""

import re
from collections.abc import Sequence

from goldless.intake.cutoffs import Bounds, make_bounds, parse_readings
from goldless.intake.errors import make_question, quote
from goldless.intake.layout import FileLayout

_PLAIN_NUMBER_OR_BLANK = re.compile(r"(?:-?[0-9]{1,15}(?:\.[0-9]+)?)?")
_CODE_EXCLUSIONS = re.compile("[<>≤≥:/]")


def may_be_code(text: str) -> bool:
    """False for a bound or a titre, which no laboratory uses as a code for a missing value."""
    return not _CODE_EXCLUSIONS.search(text)


def parse_measurements(texts: Sequence[str], name: str, layout: FileLayout) -> list[Bounds | None]:
    """Return the interval that each text denotes, or None if it is no number. `name` names the column in a question."""
    if layout.get("decimal_mark", ".") == "." and all(map(_PLAIN_NUMBER_OR_BLANK.fullmatch, texts)):
        return [(number := float(text), number) if text else None for text in texts]
    parsed = list(map(parse_readings, texts))
    evident_marks = {next(iter(readings)) for _, readings in parsed if len(readings) == 1}
    ambiguous = [text for text, (_, readings) in zip(texts, parsed, strict=True) if len(set(readings.values())) > 1]
    mark = layout.get("decimal_mark", ".")
    if ambiguous and "decimal_mark" not in layout:
        marks = evident_marks | {"," if "," in text else "." for text in ambiguous}
        # Beside 12.5, a comma groups thousands. Beside 12,5, a point may equally be a slip of the hand.
        if evident_marks == marks == {","}:
            mark = ","
        elif marks != {"."} and evident_marks != {"."}:
            example = ambiguous[0].strip()
            message = (
                f"{quote(example)} in {quote(name)} has two readings. Set `decimal_mark` to a point or to a comma."
            )
            labels = [(mark, f"{example} is {number:g}") for mark, number in parse_readings(example)[1].items()]
            raise make_question("decimal_mark", message, "decimal_mark", labels)
    return [
        make_bounds(comparison, readings.get(mark, next(iter(readings.values())))) if readings else None
        for comparison, readings in parsed
    ]
