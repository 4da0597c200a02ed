"""The regressions of stan/general/result_data.stan."""

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.backends.stan_data import StanData
from goldless.backends.stan_general.values import ONE, ValueAllocator, compute_starts, pad_rows
from goldless.data.subjects import Subjects
from goldless.models.predictors import Predictor

# Up to this many levels enter the matrix product as indicators, which is faster than indexing by them.
_MAX_INDICATORS = 4
# One plus these odds rounds to 1.
_NEGLIGIBLE_LOG_ODDS = -40.0


class Regressions:
    """`probabilities` are the elements that may be a base value. Their log odds are allocated at once."""

    def __init__(self, row_value: Ints, probabilities: Ints, allocator: ValueAllocator) -> None:
        self._row_value, self._probabilities = row_value, np.unique(probabilities)
        self._log_odds = allocator.allocate(len(self._probabilities))
        self._columns: list[list[tuple[Floats, int]]] = []
        self._terms: list[list[tuple[Floats, Ints]]] = []

    def __len__(self) -> int:
        return len(self._columns)

    def find_log_odds(self, probabilities: Ints) -> Ints:
        return self._log_odds[np.searchsorted(self._probabilities, probabilities)]

    def add(self, predictor: Predictor, subjects: Subjects, base_values: Ints, signs: Floats | None = None) -> None:
        """Append the regression of `subjects`' log odds, times `signs`. Where a sign is 0, the odds round to 0."""
        signs = np.ones(len(subjects)) if signs is None else signs
        columns = [
            (signs * coefficient.make_column(subjects.covariates), int(self._row_value[row]))
            for coefficient, row in zip(predictor.coefficients, predictor.coefficient_rows, strict=True)
        ]
        groupings, terms = [self.find_log_odds(base_values)], []
        if len(predictor.shift_rows):
            groupings.append(self._row_value[predictor.shift_rows[subjects.population]])
        for grouping in groupings:
            if len(levels := np.unique(grouping)) <= _MAX_INDICATORS:
                columns.extend((signs * (grouping == level), level) for level in levels.tolist())
            else:
                terms.append((signs, grouping))
        if not (columns and signs.all()):
            columns.append((np.where(signs == 0, _NEGLIGIBLE_LOG_ODDS, 0.0), ONE))
        self._columns.append(columns)
        self._terms.append(terms)

    def encode(self) -> StanData:
        row_counts = [len(columns[0][0]) for columns in self._columns]
        columns = [column for own in self._columns for column in own]
        terms = [term for own in self._terms for term in own]
        return {
            "n_log_odds": len(self._probabilities),
            "log_odds_input": self._probabilities,
            "n_regressions": len(self),
            "max_regression_rows": max(row_counts),
            "regression_rows": row_counts,
            "column_start": compute_starts(self._columns),
            "term_start": compute_starts(self._terms),
            "n_columns": len(columns),
            "design": pad_rows([column for column, _ in columns], max(row_counts)).T.copy(),
            "column_value": [value for _, value in columns],
            "n_terms": len(terms),
            "term_sign": pad_rows([signs for signs, _ in terms], max(row_counts)).T.copy(),
            "term_value": pad_rows([values for _, values in terms], max(row_counts)),
        }
