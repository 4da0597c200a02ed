"""The estimates of any analysis as one tidy table, with a row for each estimated quantity.

The rows come from a traversal of the typed result, so a new estimate appears without a change here.
"""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from math import isfinite
from typing import Any

from goldless.results.classical import ClassicalResult, PointEstimate
from goldless.results.compare import CompareResult
from goldless.results.estimates import Summary
from goldless.results.fields import get_result_fields
from goldless.results.fit import FitResult
from goldless.results.plan import PlannedParameter, PlanResult

type Row = dict[str, Any]

_ESTIMATE_TYPES = (Summary, PointEstimate, PlannedParameter)
_SKIPPED_FIELDS = {"prior_influence", "assumption_shifts", "priors", "errors"}
# The column that holds the keys of a mapping, by the mapping's field, for each level of nesting.
_KEY_COLUMNS = {
    **dict.fromkeys(("prevalence", "ppv", "npv", "populations", "by_population", "freedom"), ("population",)),
    **dict.fromkeys(("tests", "loadings"), ("test",)),
    "methods": ("method",),
    "by_covariate": ("covariate", "level"),
}
# The keys of these mappings are parameters' names, such as prevalence[clinic].
_PARAMETER_MAPPINGS = {"baseline", "dependence", "effects"}
# These fields only group their contents, so they are not part of a quantity's name.
_GROUPING_FIELDS = {"tests", "methods", "sizes"}
# These fields distinguish the entries of a list, so their values are part of a parameter's name.
_IDENTIFYING_FIELDS = {
    "on",
    "test",
    "tests",
    "class",
    "covariate",
    "level",
    "cutoff",
    "rule",
    "k",
    "prevalence",
    "size",
}
_PRIMARY_QUANTITIES = ("prevalence", "sensitivity", "specificity")
_DERIVED_FIELDS = {"ppv", "npv", "youden", "lr_positive", "lr_negative", "overall_prevalence", "differences", "rules"}
_FORMULA_PREFIXES = ("=", "+", "-", "@")


@dataclass(frozen=True)
class EstimateTable:
    columns: tuple[str, ...]
    rows: Sequence[Row]
    """A row omits the columns that do not apply to it."""


@dataclass(frozen=True)
class _Location:
    fields: tuple[str, ...]
    indices: tuple[str, ...]
    labels: Row

    @property
    def quantity(self) -> str:
        return ".".join(field for field in self.fields if field not in _GROUPING_FIELDS)

    @property
    def parameter(self) -> str:
        return f"{self.quantity}[{','.join(self.indices)}]" if self.indices else self.quantity


def tabulate_estimates(result: object, *, unreliable: bool = False, derived: bool = True) -> EstimateTable:
    """With `unreliable`, include withheld estimates and the column `usable`. `derived` includes PPV and the like."""
    rows: list[Row] = []
    label_columns = dict.fromkeys(("parameter", "quantity", "test", "population"))
    value_columns: dict[str, None] = {}
    for field, estimates, is_usable in _select_estimates(result):
        if not (is_usable or unreliable):
            continue
        for location, values in _iterate_estimates(estimates, _Location((field,) if field else (), (), {})):
            if derived or _DERIVED_FIELDS.isdisjoint(location.fields):
                labels = {"parameter": location.parameter, "quantity": location.quantity, **location.labels}
                rows.append(labels | values | ({"usable": is_usable} if unreliable else {}))
                label_columns |= dict.fromkeys(labels)
                value_columns |= dict.fromkeys(values)
    order = {quantity: index for index, quantity in enumerate(_PRIMARY_QUANTITIES)}
    rows.sort(key=lambda row: order.get(row["quantity"], len(order)))
    return EstimateTable((*(label_columns | value_columns), *(["usable"] if unreliable else [])), rows)


def _select_estimates(result: object) -> Iterator[tuple[str | None, object, bool]]:
    """Yield each part of `result` that holds estimates, with its field's name and whether it is usable."""
    match result:
        case FitResult():
            yield None, result.estimates or result.unreliable_estimates, result.verdict.usable
        case CompareResult():
            yield from _select_estimates(result.models[result.best or result.ranking[0].name])
        case ClassicalResult():
            yield "methods", result.methods, result.verdict.usable
            yield "methods", result.unreliable_methods, False
            yield "agreement", result.agreement, result.verdict.usable
        case PlanResult():
            yield "sizes", result.sizes, result.verdict.usable
        case _:
            raise NotImplementedError(f"A {type(result).__name__} has no table of estimates.")


def _get_fields(instance: object) -> Row:
    result_type: type = type(instance)
    return {field.key: getattr(instance, field.name) for field in get_result_fields(result_type)}


def _iterate_estimates(
    node: object, location: _Location, *, depth: int = 0, is_entry: bool = False
) -> Iterator[tuple[_Location, Row]]:
    """`depth` counts the enclosing mappings in the current field. `is_entry` is true for an element of a list."""
    if isinstance(node, _ESTIMATE_TYPES):
        yield location, _get_fields(node)
    elif isinstance(node, Mapping):
        column = _KEY_COLUMNS.get(location.fields[-1], ("name", "subname"))[depth]
        for key, value in node.items():
            fields, label = location.fields, key
            if fields[-1] in _PARAMETER_MAPPINGS:
                block, _, label = key.removesuffix("]").partition("[")
                fields += (block,)
            inner = _Location(fields, (*location.indices, *filter(None, [label])), location.labels | {column: label})
            if isinstance(value, float):
                # A probability, such as that of freedom from disease, is the posterior mean of an indicator.
                yield inner, {"mean": value}
            else:
                yield from _iterate_estimates(value, inner, depth=depth + 1)
    elif isinstance(node, tuple):
        for entry in filter(is_dataclass, node):
            yield from _iterate_estimates(entry, location, is_entry=True)
    elif is_dataclass(node):
        yield from _iterate_fields(_get_fields(node), location, is_entry)


def _iterate_fields(fields: Row, location: _Location, is_entry: bool) -> Iterator[tuple[_Location, Row]]:
    indices, labels, children = location.indices, dict(location.labels), {}
    for key, value in fields.items():
        if key == "tests" and isinstance(value, tuple):
            indices += value
            labels["test"] = ", ".join(value)
        elif isinstance(value, str | int | float):
            labels[key] = value
            if is_entry and key in _IDENTIFYING_FIELDS:
                indices += (str(value),)
        elif key not in _SKIPPED_FIELDS:
            children[key] = value
    for key, child in children.items():
        # The AUC is the one estimate of a test that does not depend on its cut-off.
        child_labels = {name: label for name, label in labels.items() if (key, name) != ("auc", "cutoff")}
        yield from _iterate_estimates(child, _Location((*location.fields, key), indices, child_labels))


def format_estimates_csv(table: EstimateTable) -> bytes:
    file = io.StringIO()
    # Quoting all text keeps it in one cell in a spreadsheet whose separator is not the comma.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerow(table.columns)
    writer.writerows([_format_cell(row.get(column)) for column in table.columns] for row in table.rows)
    return file.getvalue().encode()


def _format_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES):
        return f"'{value}"
    return None if isinstance(value, float) and not isfinite(value) else value
