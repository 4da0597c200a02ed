"""An ordinary file gets no question, whatever its language, size and further columns."""

import pytest

from tests.support.lab_files import read_job, write_csv, write_xlsx
from tests.support.simulated_studies import TESTS, assert_counts, make_rows, shuffle, simulate_subjects, write_study


def draw_ct(subject, rng):
    return round(rng.uniform(18, 35), 2) if subject.results[0] else "Undetermined"


EXTRA_COLUMNS = {
    "none": {},
    "demographics": {
        "sex": lambda _, rng: rng.choice(["F", "M"]),
        "age": lambda subject, rng: rng.integers(1, 12) + 2 * subject.is_infected,
        "breed": lambda _, rng: rng.choice(["Jersey", "Holstein", "Angus"]),
        "vaccinated": lambda _, rng: rng.integers(2),
    },
    "german": {
        "Rasse": lambda _, rng: rng.choice(["Fleckvieh", "Braunvieh"]),
        "Alter": lambda _, rng: rng.integers(1, 15),
        "Gewicht": lambda _, rng: rng.integers(350, 800),
        "Entnahme": lambda _, rng: f"{rng.integers(1, 29):02}.03.2024",
    },
    "measurements behind the tests": {
        "Ct": draw_ct,
        "ELISA OD": lambda subject, rng: round(rng.uniform(0.5, 2) if subject.results[1] else rng.uniform(0, 0.4), 3),
    },
    "laboratory": {
        "plate": lambda subject, _: int(subject.id[1:]) // 40,
        "operator": lambda _, rng: rng.choice(["AB", "CD"]),
        "sample type": lambda _, rng: rng.choice(["serum", "milk"], p=[0.85, 0.15]),
        "comment": lambda _, rng: rng.choice(["", "haemolysed", "late"], p=[0.94, 0.03, 0.03]),
        "zip": lambda _, rng: rng.integers(10_000, 99_999),
    },
    "symptoms": {"fever": lambda subject, rng: "yes" if rng.random() < 0.2 + 0.3 * subject.is_infected else "no"},
}


@pytest.mark.parametrize(("size", "seed"), [(24, 0), (60, 1), (200, 2), (200, 3), (3_000, 4)])
@pytest.mark.parametrize("columns", EXTRA_COLUMNS)
def test_a_wide_table_with_further_columns(columns, size, seed):
    subjects = simulate_subjects(size, seed)
    assert_counts(read_job(write_study(subjects, **EXTRA_COLUMNS[columns])), subjects)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("columns", EXTRA_COLUMNS)
def test_one_population_without_ids(columns, seed):
    subjects = shuffle(simulate_subjects(150, seed, herds=["all"], prevalences=[0.3]))
    assert_counts(read_job(write_csv(row[2:] for row in make_rows(subjects, **EXTRA_COLUMNS[columns]))), subjects)


@pytest.mark.parametrize(
    "words",
    [
        ("nicht nachweisbar", "nachweisbar"),
        ("não detectado", "detectado"),
        ("non rilevato", "rilevato"),
        ("niet aangetoond", "aangetoond"),
        ("negatif", "pozitif"),
        ("отрицательный", "положительный"),
        ("阴性", "阳性"),
        ("F", "T"),
    ],
)
def test_results_in_other_languages(words):
    subjects = simulate_subjects()
    assert_counts(read_job(write_study(subjects, words=words)), subjects)


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_ids_with_a_prefix_for_each_herd(write):
    subjects = simulate_subjects(herds=["A", "B", "C", "D", "E", "F"], prevalences=[0.4, 0.3, 0])
    subjects = [subject._replace(id=subject.herd + subject.id[1:]) for subject in subjects]
    assert_counts(read_job(write(make_rows(subjects))), subjects)


def test_many_small_herds():
    subjects = simulate_subjects(900, herds=[f"H{number}" for number in range(300)], prevalences=[0, 0.1, 0.7])
    assert_counts(read_job(write_study(subjects)), subjects)


def test_a_reflex_design_with_blanks():
    subjects = [s if s.results[0] else s._replace(results=(*s.results[:2], None)) for s in simulate_subjects(300)]
    assert_counts(read_job(write_study(subjects, words={0: "neg", 1: "pos", None: ""})), subjects)


def test_a_case_control_study_keeps_its_controls():
    subjects = simulate_subjects(herds=["case", "control"], prevalences=[0.9, 0.05])
    assert_counts(read_job(write_study(subjects, headings=["id", "population"])), subjects)


def test_page_titles_name_no_populations():
    subjects = simulate_subjects()
    header, *rows = ([row[0], *row[2:]] for row in make_rows(subjects))
    pages = [["Results, page 1 of 2"], header, *rows[:70], ["Results, page 2 of 2"], header, *rows[70:]]
    assert_counts(read_job(write_csv(pages)), subjects, pooled=True)


def test_a_subject_without_results_is_no_title():
    subjects = simulate_subjects()
    header, *rows = ([row[0], *row[2:]] for row in make_rows(subjects))
    table = read_job(write_csv([header, ["K9000"], *rows[:70], ["K9001"], *rows[70:]]))
    assert table["tests"] == TESTS
    assert_counts(table, subjects, pooled=True)
