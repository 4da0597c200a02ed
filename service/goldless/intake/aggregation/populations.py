"""Assigns each record to a population, and finds populations that only sum others."""

import re
from functools import reduce

import numpy as np

from goldless import limits
from goldless.arrays import Bools, Ints, Patterns
from goldless.intake.aggregation.deduplication import TestOutcomes
from goldless.intake.column import NO_ID, NULL_NAMES, Column, combine_codes, factorize
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.errors import FileImportError, Option, make_question, make_size_error, quote, quote_list
from goldless.intake.layout import FileLayout
from goldless.intake.ledger import RecordDisposition
from goldless.intake.normalization import normalize_key
from goldless.intake.records import Records
from goldless.randomness import make_rng

_SINGLE_POPULATION = "all"
_BLANK_POPULATION = "(blank)"
_REGION_CODE = re.compile(r"[A-Z]{2}")
# Smaller tables can equal a sum of others by chance.
_MIN_MARGIN_SUBJECTS, _MIN_MARGIN_PATTERNS = 20, 2
_MIN_SUBTOTAL_SUBJECTS, _MIN_SUBTOTAL_PATTERNS = 100, 4


def assign_populations(records: Records, ids: Ints, layout: FileLayout) -> tuple[Ints, list[str]]:
    """Return each record's population code (NO_ID if blank) and the names, in natural order."""
    if records.population is None:
        return np.zeros(len(ids), dtype=np.int64), [_SINGLE_POPULATION]
    codes, names = records.population.factorize_names(_get_null_names(records.population, layout))
    if len(names) > limits.MAX_POPULATIONS:
        raise make_size_error("populations", limits.MAX_POPULATIONS)
    sort_keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()) for name in names]
    order = sorted(range(len(names)), key=sort_keys.__getitem__)
    codes = np.append(np.argsort(order), NO_ID).astype(np.int64)[codes]
    if (is_blank := codes == NO_ID).any():
        # Another record of the same subject may state the population, unless its id occurs in several.
        lowest, highest = np.full(ids.max() + 1, len(names)), np.full(ids.max() + 1, NO_ID)
        np.minimum.at(lowest, ids[~is_blank], codes[~is_blank])
        np.maximum.at(highest, ids[~is_blank], codes[~is_blank])
        if not _is_wide_with_repeats(records, ids):
            codes[is_blank] = np.where(lowest == highest, highest, NO_ID)[ids[is_blank]]
    return codes, [names[code] for code in order]


def _is_wide_with_repeats(records: Records, ids: Ints) -> bool:
    """Return whether most ids recur within one test, as they do if the numbering restarts in each population."""
    test_ids = ids[records.tests[0].selection]
    return bool((np.bincount(test_ids)[test_ids] > 1).mean() > 0.5) and len(test_ids) > 4


def _get_null_names(column: Column, layout: FileLayout) -> set[str]:
    null_names = set(NULL_NAMES) - {normalize_key(name).rstrip(".") for name in layout.get("population_names", ())}
    # Among two-letter codes such as EU and SA, NA is one too, provided that it is not far rarer than the others.
    frequencies = dict(zip(map(str.strip, column.values), column.frequencies, strict=True))
    frequencies.pop("", None)
    na_frequency = frequencies.pop("NA", 0)
    if (
        len(frequencies) > 1
        and all(map(_REGION_CODE.fullmatch, frequencies))
        and 2 * na_frequency >= min(frequencies.values())
    ):
        null_names.discard("na")
    return null_names


def resolve_blank_populations(
    records: Records, codes: Ints, names: list[str], tests: list[TestOutcomes], layout: FileLayout
) -> None:
    """Apply `no_population` to the records whose code is NO_ID, updating `codes` and `names`."""
    if not (is_blank := codes == NO_ID).any():
        return
    masks = [outcomes.is_used & is_blank[outcomes.indices] for outcomes in tests]
    indices = np.unique(np.concatenate([outcomes.indices[mask] for outcomes, mask in zip(tests, masks, strict=True)]))
    if "no_population" not in layout and indices.size:
        raise _ask_about_blank_populations(records, indices, layout)
    codes[is_blank] = len(names)
    names.append(_BLANK_POPULATION)
    if layout.get("no_population") == "leave_out":
        for outcomes, mask in zip(tests, masks, strict=True):
            outcomes.dispositions[mask] = RecordDisposition.NO_POPULATION


def _ask_about_blank_populations(records: Records, indices: Ints, layout: FileLayout) -> FileImportError:
    assert records.population is not None
    cells = [value.strip() for value in records.population.take(indices).values]
    options = [
        Option(f"{quote(cell)} is the name of a population", {"population_names": [cell]})
        for cell in cells
        if cell.strip(".")
    ]
    hint = f" If {quote_list(filter(None, cells))} is a name, list it in `population_names`." if options else ""
    if "" in cells and not records.is_feed:
        options.append(Option("A blank repeats the population above", {"fill_down": [layout["population"]]}))
    message = (
        f"The population is blank in {records.format_location(indices)}. Fill it in, set `no_population` in the layout "
        f"to leave_out or separate, or set `population` to null.{hint}"
    )
    labels = [("leave_out", "Leave these subjects out"), ("separate", "Count them as a population of their own")]
    return make_question(
        "no_population", message, "no_population", labels, *options, rows=records.get_first_rows(indices)
    )


def find_margins(
    patterns: Ints | Patterns, codes: Ints, weights: Ints, names: list[str], record_codes: Ints, context: ReadContext
) -> Bools:
    """Mark each population whose counts are the sum of all the others, or of the run before or after it in the file.

    `patterns` (tests by cells), `codes` and `weights` describe the merged cells.
    """
    is_margin: Bools = np.zeros(len(names), dtype=bool)
    if len(names) < 2:
        return is_margin
    # A random linear hash of each population's counts turns the comparison of tables into one of integers.
    pattern_codes = reduce(combine_codes, patterns, np.zeros_like(codes))
    multipliers = make_rng(0, "count_hash").integers(2**63, size=pattern_codes.max() + 1, dtype=np.uint64)
    hashes = np.zeros(len(names), dtype=np.uint64)
    np.add.at(hashes, codes, multipliers[pattern_codes] * weights.astype(np.uint64))
    sizes, pattern_counts = (
        np.bincount(codes, weights, len(names)),
        np.bincount(codes[weights > 0], minlength=len(names)),
    )
    is_named_total = np.array([headings.names_total(name) for name in names])
    is_declared = np.isin(
        [normalize_key(name) for name in names],
        [normalize_key(name) for name in context.layout.get("population_names", ())],
    )
    is_large = (sizes >= _MIN_MARGIN_SUBJECTS) & (pattern_counts >= _MIN_MARGIN_PATTERNS) & (len(names) > 2)
    is_margin = (hashes.sum() - hashes == hashes) & (is_named_total | is_large) & (sizes > 0)
    is_candidate = is_named_total | ((sizes >= _MIN_SUBTOTAL_SUBJECTS) & (pattern_counts >= _MIN_SUBTOTAL_PATTERNS))
    if len(names) > 3 and not is_margin.any() and is_candidate.any() and len(record_codes) <= limits.MAX_CELLS:
        order = record_codes[factorize(record_codes)[1]].tolist()
        for sequence in (order, order[::-1]):
            is_margin |= _find_run_sums(
                sequence, hashes.tolist(), (is_candidate & ~is_margin).tolist(), is_margin.tolist()
            )
    is_margin &= ~is_declared
    for code in np.flatnonzero(is_named_total & ~is_margin & ~is_declared & (sizes > 0))[:1]:
        _ask_about_total(names[code], context)
    return np.asarray(is_margin, dtype=bool)


def _find_run_sums(order: list[int], hashes: list[int], is_candidate: list[bool], is_skipped: list[bool]) -> list[bool]:
    """Mark each candidate whose hash is the sum of the two or more non-margins that precede it in `order`."""
    is_sum = [False] * len(hashes)
    total, length, length_by_total = 0, 0, {0: 0}
    for code in order:
        if is_candidate[code] and length - length_by_total.get((total - hashes[code]) % 2**64, length) >= 2:
            is_sum[code] = True
        elif not is_skipped[code] and hashes[code]:
            total, length = (total + hashes[code]) % 2**64, length + 1
            length_by_total[total] = length
    return is_sum


def _ask_about_total(name: str, context: ReadContext) -> None:
    options = [Option(f"{quote(name)} is a population", {"population_names": [name]})]
    if (column := context.layout.get("population")) is not None and "shape" in context.layout:
        options.insert(0, Option(f"Leave out {quote(name)}", {"filter": [{"column": column, "exclude": [name]}]}))
    message = (
        f"The population {quote(name)} is named like a total, but its counts are not the sum of the others. Leave it "
        "out with `filter`, or list it in `population_names` if it is a population."
    )
    question = FileImportError("doubtful_total", message, "population_names", [name], options=options)
    context.add_doubt(question, "A population is named like a total, but is not the sum of the others.")
