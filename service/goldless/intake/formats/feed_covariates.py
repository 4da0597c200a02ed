"""Finds a feed's covariates: the patient's sex and age, and the values of other observations."""

import math
from collections.abc import Hashable, Iterable, Sequence

from goldless.intake.errors import FileImportError, quote, quote_list
from goldless.intake.layout import CovariateLayout
from goldless.intake.normalization import normalize_key
from goldless.intake.timestamps import parse_timestamp

_SECONDS_PER_YEAR = 365.25 * 86_400
_DEMOGRAPHICS = ("sex", "age")


class CovariateIndex:
    """The values of the layout's covariates, by scope: any key that an observation shares with a result."""

    def __init__(self, covariates: list[CovariateLayout], row_label: str) -> None:
        if any("column" in covariate for covariate in covariates):
            message = "In a feed, a covariate is sex, age, or the `code` of an observation: it has no `column`."
            raise FileImportError("unused_setting", message, "covariates")
        self.names = [covariate["name"] for covariate in covariates]
        self._row_label = row_label
        self._codes = [normalize_key(covariate.get("code", covariate["name"])) for covariate in covariates]
        self._is_demographic = [
            "code" not in covariate and code in _DEMOGRAPHICS
            for covariate, code in zip(covariates, self._codes, strict=True)
        ]
        self._values: dict[tuple[int, Hashable], set[str]] = {}
        self._units: dict[int, str] = {}

    def add(self, aliases: Iterable[str], value: str, unit: str, scopes: Sequence[Hashable]) -> None:
        """Record an observation under each of `scopes`, if one of its code's `aliases` is a covariate's."""
        keys = set(map(normalize_key, aliases))
        for index, code in enumerate(self._codes):
            if code not in keys or not value or self._is_demographic[index]:
                continue
            if unit and normalize_key(first_unit := self._units.setdefault(index, unit)) != normalize_key(unit):
                message = (
                    f"The covariate {quote(self.names[index])} is in several units ({quote_list([first_unit, unit])}): "
                    "export it in one."
                )
                raise FileImportError("mixed_units", message)
            identifier, text, *_ = (*value.split("^"), "")
            for scope in scopes:
                self._values.setdefault((index, scope), set()).add(text or identifier)

    def get_values(
        self, row: int, scopes: Sequence[Hashable], sex: str, birth_date: str, collected_at: str
    ) -> tuple[str, ...]:
        """Return each covariate's text, from the first of `scopes` that has it."""
        texts = []
        for index, code in enumerate(self._codes):
            if self._is_demographic[index]:
                texts.append(sex if code == "sex" else _compute_age(birth_date, collected_at))
                continue
            values = next((self._values[index, scope] for scope in scopes if (index, scope) in self._values), {""})
            if len(values) > 1:
                message = (
                    f"The subject of {self._row_label} {row} has different values of the covariate "
                    f"{quote(self.names[index])}: make them agree."
                )
                raise FileImportError("conflicting_covariate", message)
            texts += values
        return tuple(texts)


def _compute_age(birth_date: str, collected_at: str) -> str:
    """In years, to one decimal, so that it does not reveal the date of birth."""
    years = (parse_timestamp(collected_at) - parse_timestamp(birth_date)) / _SECONDS_PER_YEAR
    return "" if math.isnan(years) or years < 0 else f"{years:.1f}"
