"""The values alone reveal controls, repeated subjects, populations and counts, under headings in any language."""

from itertools import product

import numpy as np
import pytest

from tests.support.lab_files import (
    count_cells,
    get_question,
    read_after_answer,
    read_job,
    read_table,
    write_csv,
    write_xlsx,
)
from tests.support.simulated_studies import (
    HERDS,
    TESTS,
    WORDS,
    assert_counts,
    make_rows,
    shuffle,
    simulate_subjects,
    write_study,
)

SUBJECTS = simulate_subjects(60)
POSITIVE, NEGATIVE = ["pos"] * 3, ["neg"] * 3


def make_controls(count, herd="Alder"):
    return [[f"T{'NP'[number % 2]}{number}", herd, *(NEGATIVE, POSITIVE)[number % 2]] for number in range(count)]


def replace_ids(subjects, make_id):
    return [subject._replace(id=make_id(number)) for number, subject in enumerate(subjects, 1)]


@pytest.mark.parametrize("make_id", [str, "24/{}".format, lambda number: 250_000_000 + 7_919 * number])
def test_controls_among_numeric_ids(make_id):
    content = write_study(replace_ids(SUBJECTS, make_id), *make_controls(4), headings=["Brinco", "herd"])
    assert_counts(read_after_answer(content, "possible_controls", "Leave out"), SUBJECTS)


def test_controls_in_over_a_quarter_of_the_rows():
    subjects = simulate_subjects(40)
    content = write_study(subjects, *make_controls(16))
    assert_counts(read_after_answer(content, "possible_controls", "Leave out"), subjects)


def test_controls_with_a_population_of_their_own():
    controls = [[f"LAB{number}", *row[1:]] for number, row in enumerate(make_controls(6, "labo"))]
    assert_counts(read_after_answer(write_study(SUBJECTS, *controls), "possible_controls", "Leave out"), SUBJECTS)


@pytest.mark.parametrize("labels", [("Monster", "Blanco", "IJkserum"), ("", "ijk", "ijk")])
def test_a_few_controls_with_unknown_labels(labels):
    controls = [[f"K090{n}", *row[1:], labels[1 + n % 2]] for n, row in enumerate(make_controls(6))]
    content = write_study(SUBJECTS, *controls, Aard=lambda *_: labels[0])
    assert_counts(read_after_answer(content, "possible_controls", "Leave out"), SUBJECTS)


def test_words_among_measurements_are_not_controls():
    def draw_load(subject, rng):
        return rng.integers(100, 900_000) if any(subject.results) else "Indétectable"

    subjects = simulate_subjects(120, prevalences=[0.8])
    assert_counts(read_job(write_study(subjects, Charge=draw_load), tests=TESTS), subjects)


def test_one_short_number_is_not_a_control():
    subjects = replace_ids(SUBJECTS, lambda number: 70_000_000 + 7_919 * number)
    subjects.append(subjects[-1]._replace(id=14_085, results=(0, 0, 0)))
    assert_counts(read_job(write_study(subjects)), subjects)


@pytest.mark.parametrize(
    "make_id",
    [str, "24.{:04}".format, np.random.default_rng(0).permutation(np.arange(10_000, 99_999)).__getitem__],
    ids=["serial", "year", "sparse"],
)
def test_retests_with_other_results(make_id):
    header, *rows = make_rows(replace_ids(SUBJECTS, make_id), headings=["Boucle", "herd"])
    content = write_csv([header, *rows, *([*row[:2], *POSITIVE] for row in rows[::5])])
    question = get_question(content, job={})
    assert question["code"] == "repeated_subjects"
    assert_counts(read_job(content, **question["options"][0]["layout"], conflicts="first"), SUBJECTS)


@pytest.mark.parametrize("step", [1, 5, 10])
@pytest.mark.parametrize("seed", range(4))
def test_rounded_measurements_are_not_ids(step, seed):
    subjects = simulate_subjects(60, seed)
    weights = np.random.default_rng(seed).normal(600, 100, 60) // step * step
    content = write_study(replace_ids(subjects, lambda n: int(weights[n - 1])), headings=["Poids", "herd"])
    assert_counts(read_job(content), subjects)


@pytest.mark.parametrize("suffix", ["-bis", "R", "_2"])
def test_retests_with_a_suffix(suffix):
    content = write_study(SUBJECTS, *([s.id + suffix, s.herd, *s.spell()] for s in SUBJECTS[::4]))
    assert_counts(read_after_answer(content, "possible_retests", "leave them out"), SUBJECTS)
    assert read_after_answer(content, "possible_retests", "different subjects")["ledger"]["subjects"] == 75


@pytest.mark.parametrize("heading", ["Élevage", "location", "owner name", "premises id"])
def test_shuffled_herds_with_their_own_ranges_of_ids(heading):
    subjects = shuffle(simulate_subjects(60, prevalences=[0.3]))
    content = write_study(subjects, headings=["id", heading])
    assert_counts(read_after_answer(content, "unused_grouping", "holds the populations"), subjects)


@pytest.mark.parametrize("herds", [("Stal 1", "Stal 2"), ("A", "B", "C"), ("E1", "E2"), ("Hill Farm", "Low Farm")])
def test_shuffled_herds_with_group_labels(herds):
    subjects = shuffle(simulate_subjects(60, herds=herds, prevalences=[0.3]))
    content = write_csv(row[1:] for row in make_rows(subjects, headings=["id", "Bedrijf"]))
    assert_counts(read_after_answer(content, "unused_grouping", "holds the populations"), subjects)


def test_sorted_groups_that_differ_under_the_heading_of_an_attribute():
    subjects = simulate_subjects(prevalences=[0.1, 0.6])
    content = write_study(subjects, headings=["id", "Lot"])
    assert_counts(read_after_answer(content, "unused_grouping", "holds the populations"), subjects)


@pytest.mark.parametrize("heading", ["value", "patient", "age"])
def test_counts_under_a_heading_that_suggests_another_use(heading):
    patterns = product(WORDS, repeat=3)
    rows = [[*pattern, count] for pattern, count in zip(patterns, (60, 3, 7, 5, 8, 6, 9, 31), strict=True)]
    table = read_after_answer(write_csv([[*TESTS, heading], *rows]), "column_needed", "counts the subjects")
    assert table["ledger"]["subjects"] == 129


@pytest.mark.parametrize("code", ["9", "9.999", "99,99", "999.9", "-99.9"])
def test_missing_codes_of_nines(code):
    rows = [[f"K{number}", "pos" if number % 2 else "neg", f"{0.1 + number / 20:.2f}"] for number in range(30)]
    content = write_csv([["id", "PCR", "DO"], *rows, ["K99", "neg", code]])
    question = get_question(content, tests=["PCR", {"name": "DO", "cutoff": {"positive": "> 0.5"}}])
    assert [word["word"] for word in question["words"]] == [code]


def test_one_test_under_two_headings():
    header, *rows = ([row[0], *row[2:]] for row in make_rows(SUBJECTS))
    content = write_xlsx(Alder=[header, *rows[:30]], Birch=[[*header[:-1], "Kweek"], *rows[30:]])
    assert read_after_answer(content, "unmatched_tests", "different tests")["tests"] == [*TESTS, "Kweek"]


def test_a_long_table_whose_results_are_headed_as_a_conclusion():
    rows = [[s.id, s.herd, test, word] for s in SUBJECTS for test, word in zip(TESTS, s.spell(), strict=True)]
    assert_counts(read_job(write_csv([["Boucle", "herd", "Analyse", "Conclusion"], *rows])), SUBJECTS)


@pytest.mark.parametrize("has_title_row", [False, True])
def test_stacked_cross_tables_with_margins(has_title_row):
    rows, expected = [], {}
    for herd, (a, b, c, d) in zip(HERDS, [(9, 3, 4, 30), (21, 5, 2, 17)], strict=True):
        rows += [[herd]] * has_title_row
        rows.append(["" if has_title_row else herd, "ELISA +", "ELISA -", "Totaal"])
        rows += [["PCR +", a, b, a + b], ["PCR -", c, d, c + d], ["Totaal", a + c, b + d, a + b + c + d], []]
        expected |= {(herd, (1, 1)): a, (herd, (1, 0)): b, (herd, (0, 1)): c, (herd, (0, 0)): d}
    assert count_cells(read_job(write_csv(rows), population="(block)")) == expected


def test_a_measurement_under_an_abbreviation_in_a_small_study():
    subjects = simulate_subjects(40, prevalences=[0.5])
    scores = np.array([sum(subject.results) for subject in subjects])
    scores = (scores - scores.mean()) / scores.std()
    noise = np.random.default_rng(0).normal(size=40)
    noise -= np.polyval(np.polyfit(scores, noise, 1), scores)
    densities = iter(np.round(5 + 0.5 * scores + 0.87 * noise / noise.std(), 3))  # A correlation of 0.5.
    assert get_question(write_study(subjects, DO=lambda *_: next(densities)), job={})["code"] == "unused_results"


@pytest.mark.parametrize(
    ("heading", "final", "withdrawn"),
    [("Statut", "Validé", "Annulé"), ("Vermerk", "", "storniert"), ("Tila", "valmis", "peruttu")],
)
def test_withdrawn_results_in_another_language(heading, final, withdrawn):
    subjects = simulate_subjects()
    content = write_study(subjects, **{heading: lambda subject, _: final if int(subject.id[1:]) % 9 else withdrawn})
    kept = [subject for index, subject in enumerate(subjects) if index % 9]
    assert_counts(read_after_answer(content, "doubtful_status", "Leave out"), kept)


def test_shuffled_herds_with_plain_names_and_equal_prevalences():
    subjects = simulate_subjects(herds=["Alder", "Birch", "Cedar", "Damson"], prevalences=[0.3])
    subjects = [subject._replace(id=f"K{index:04}") for index, subject in enumerate(shuffle(subjects))]
    content = write_study(subjects, headings=["id", "Bedrijf"])
    assert_counts(read_after_answer(content, "unused_grouping", "Bedrijf"), subjects)


@pytest.mark.parametrize(
    ("prevalences", "separator", "ids_restart"),
    [([0.1, 0.6], [], False), ([0.3], [[]], False), ([0.3], [], True)],
    ids=["different results", "empty rows", "ids restart"],
)
def test_untitled_blocks_under_a_repeated_header(prevalences, separator, ids_restart):
    subjects = simulate_subjects(herds=["Block 1", "Block 2"], prevalences=prevalences)
    if ids_restart:
        subjects = [subject._replace(id=f"K{index % 80:04}") for index, subject in enumerate(subjects)]
    header, *rows = ([row[0], *row[2:]] for row in make_rows(subjects))
    content = write_csv([header, *rows[:80], *separator, header, *rows[80:]])
    assert_counts(read_after_answer(content, "several_sections", "is a population"), subjects)


@pytest.mark.parametrize("separator", [[], [[]]])
def test_pages_under_a_repeated_header_are_one_table_unless_they_differ_by_chance(separator):
    question_count = 0
    for seed in range(20):
        subjects = shuffle(simulate_subjects(), seed)
        header, *rows = ([row[0], *row[2:]] for row in make_rows(subjects))
        pages = [row for start in range(0, len(rows), 50) for row in (header, *rows[start : start + 50], *separator)]
        table = read_table(write_csv(pages))
        assert_counts(table, subjects, pooled=True)
        question_count += "questions" in table["ledger"]
    assert question_count <= 2
