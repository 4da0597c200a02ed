"""Decides what the sections of a stacked table (its sheets or blocks) represent."""

from collections.abc import Iterator
from enum import Enum, auto

import numpy as np

from goldless.arrays import Ints
from goldless.intake.column import NO_ID, combine_codes, count_distinct
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import to_binary_scores
from goldless.intake.detection.result_columns import classify_columns
from goldless.intake.detection.roles import Roles
from goldless.intake.errors import FileImportError, Option, quote, quote_list
from goldless.intake.layout import FileLayout
from goldless.intake.raw_table import BLOCK_HEADING
from goldless.intake.statistics import compute_anova_p_value

_MAX_SHARED_FRACTION = 0.1
"""Of the ids. Controls recur in every section."""
_MIN_IDS_FOR_INDEPENDENCE = 30


class SectionKind(Enum):
    POPULATIONS = auto()
    TESTS = auto()
    """Each has the same result column, for a different test."""
    JOINED = auto()
    """The rows say which population and test they belong to."""
    AMBIGUOUS = auto()


def classify_sections(roles: Roles, section_index: int, layout: FileLayout) -> SectionKind:
    table, sections = roles.table, roles.table.columns[section_index]
    if section_index in roles.indices.values() or len(sections.values) < 2:
        return SectionKind.JOINED
    result_indices = _find_result_indices(roles, layout)
    population, id_column = roles.get_column("population"), roles.get_subject_id_column()
    has_common_test = any(index not in table.presence_masks for index in result_indices)
    if roles.shape == "long" and (tests := roles.get_column("test")) is not None:
        has_common_test = _is_shared(tests.ids, sections.codes)
    names_suggest_groups = has_common_test and all(map(headings.names_group, sections.values))
    as_populations = SectionKind.JOINED if population or "population" in layout else SectionKind.POPULATIONS
    if table.has_untitled_blocks and table.headings[section_index] == BLOCK_HEADING:
        is_settled = as_populations is SectionKind.JOINED or not has_common_test
        return SectionKind.JOINED if is_settled else SectionKind.AMBIGUOUS

    if id_column is None:
        if population is not None:
            return SectionKind.AMBIGUOUS if _is_shared(population.ids, sections.codes) else SectionKind.JOINED
        return as_populations if names_suggest_groups else SectionKind.AMBIGUOUS
    has_id = id_column.ids != NO_ID
    subject_keys = roles.combine_with_roles(id_column.ids, "population")
    result_keys = roles.combine_with_roles(subject_keys, "test")
    masks = (table.presence_masks.get(index, has_id) & has_id for index in result_indices)
    if not any(_is_shared(result_keys[mask], sections.codes[mask]) for mask in masks):
        if _is_shared(id_column.ids[has_id], sections.codes[has_id]):
            return SectionKind.JOINED
        return as_populations if has_common_test else SectionKind.AMBIGUOUS
    if population is None and names_suggest_groups:
        return as_populations
    if roles.shape == "wide" and len(result_indices) == 1:
        is_generic = not headings.names_specific_assay(table.headings[result_indices[0]])
        return SectionKind.TESTS if is_generic else SectionKind.AMBIGUOUS
    if population is None and count_distinct(subject_keys) >= _MIN_IDS_FOR_INDEPENDENCE:
        # The same id has unrelated results in different sections, so the numbering restarts in each.
        scores = [to_binary_scores(table.columns[index]) for index in result_indices]
        is_common = all(np.nansum(score) >= 10 <= np.nansum(1 - score) for score in scores)
        if is_common and all(compute_anova_p_value(result_keys, score) > 0.02 for score in scores):
            return as_populations
    return SectionKind.AMBIGUOUS


def _find_result_indices(roles: Roles, layout: FileLayout) -> list[int]:
    if "result" in roles.indices:
        return [roles.indices["result"]]
    reasons = classify_columns(roles.table, roles.get_unassigned_indices(), layout)
    indices = [index for index, reason in reasons.items() if reason == "results"]
    return indices or [index for index, reason in reasons.items() if reason in ("numbers", "doubtful")]


def _is_shared(keys: Ints, section_codes: Ints) -> bool:
    """Return whether more than _MAX_SHARED_FRACTION of `keys` occur in several sections."""
    return count_distinct(combine_codes(keys, section_codes)) > (1 + _MAX_SHARED_FRACTION) * count_distinct(keys)


def list_section_options(roles: Roles, section_index: int, layout: FileLayout) -> Iterator[Option]:
    table = roles.table
    name, noun = table.headings[section_index], table.headings[section_index].strip("()")
    yield Option(f"Each {noun} is a population", {"population": name})
    result_indices = _find_result_indices(roles, layout)
    if roles.shape == "wide" and len(result_indices) == 1 and roles.get_subject_id_column() is not None:
        yield Option(f"Each {noun} is a test", {"test": name, "result": table.get_column_name(result_indices[0])})
    yield Option(f"Read all {noun}s as one table", {"confirmed": ["several_sections"]})


def assign_section_roles(roles: Roles, context: ReadContext) -> Roles:
    layout = context.given_layout
    for index in reversed(roles.table.get_section_indices()):
        table, kind = roles.table, classify_sections(roles, index, layout)
        name = table.headings[index]
        if kind is SectionKind.POPULATIONS and not roles.population_count_indices:
            roles.indices["population"] = index
        elif kind is SectionKind.TESTS and "shape" not in layout:
            result = table.get_column_name(_find_result_indices(roles, layout)[0])
            roles = Roles(table, layout | FileLayout(test=name, result=result))
        elif kind is not SectionKind.JOINED:
            _ask_about_sections(roles, index, context)
    return roles


def _ask_about_sections(roles: Roles, section_index: int, context: ReadContext) -> None:
    table = roles.table
    name, section_names = table.headings[section_index], table.columns[section_index].values
    *options, last_option = list_section_options(roles, section_index, context.given_layout)
    options += [
        Option(f"Read only {quote(section)}", {"filter": [{"column": name, "include": [section]}]})
        for section in section_names
    ]
    message = (
        f"The file has several {name.strip('()')}s of results ({quote_list(section_names)}), which may hold different "
        f"populations or the same subjects. Set `population` to {quote(name)} if each is a population, choose one "
        "with `filter`, or add several_sections to `confirmed` to read them as one table."
    )
    question = FileImportError("several_sections", message, "population", [name], options=[*options, last_option])
    context.add_doubt(question, f"{len(section_names):,} {name.strip('()')}s were read as one table.")
