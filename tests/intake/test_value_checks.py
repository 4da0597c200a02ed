"""Where the values contradict a reading, a job gets one question, and its answer gives the right table."""

from collections import Counter

import pytest
from marshmallow import ValidationError

from goldless.schemas.job import load_job
from tests.support.lab_files import (
    answer_question,
    count_cells,
    count_patterns,
    expand_lines,
    get_open_codes,
    get_question,
    read_after_answer,
    read_job,
    read_table,
    write_csv,
    write_xlsx,
)
from tests.support.simulated_studies import TESTS, assert_counts, make_rows, shuffle, simulate_subjects, write_study

SUBJECTS = simulate_subjects()
POSITIVE, NEGATIVE = ["pos"] * 3, ["neg"] * 3


def replace_test(subjects, index, make_cell):
    header, *rows = make_rows(subjects)
    for number, (row, subject) in enumerate(zip(rows, subjects, strict=True)):
        row[2 + index] = make_cell(subject.results[index], number)
    return [header, *rows]


def with_cutoff(name, positive):
    return [{"name": test, "cutoff": {"positive": positive}} if test == name else test for test in TESTS]


@pytest.mark.parametrize("heading", ["n", "count", "Anzahl", "frequency"])
@pytest.mark.parametrize("size", [30, 400])
def test_a_count_column_whose_patterns_repeat(heading, size):
    subjects = shuffle(simulate_subjects(size))
    rows = make_rows(subjects, **{heading: lambda subject, rng: rng.integers(2, 90)})
    assert_counts(read_after_answer(write_csv(row[1:] for row in rows), "column_needed", "one subject"), subjects)


@pytest.mark.parametrize("heading", ["Oormerk", "crotal", "耳标"])
@pytest.mark.parametrize("make_id", ["NL{:05}".format, lambda n: 276_000_412_000 + 37 * n, lambda n: 500 + n])
@pytest.mark.parametrize("repeat_count", [40, 160])
def test_ids_that_repeat_under_any_heading(heading, make_id, repeat_count):
    header, *rows = ([*row[1:], make_id(number)] for number, row in enumerate(make_rows(SUBJECTS)))
    content = write_csv([[*header[:-1], heading], *shuffle(rows + rows[:repeat_count])])
    assert_counts(read_after_answer(content, "repeated_subjects", "are one subject"), SUBJECTS)


def test_retested_animals_under_an_unknown_heading():
    header, *rows = ([1000 + number, *row[1:]] for number, row in enumerate(make_rows(SUBJECTS)))
    retests = [[*row[:2], *POSITIVE] for row in rows[:6]]
    content = write_csv([["Merke", *header[1:]], *rows, *retests])
    layout = answer_question(content, "repeated_subjects", "are one subject")
    assert_counts(read_after_answer(content, "conflicting_results", "first", **layout), SUBJECTS)


def test_row_numbers_do_not_hide_repeated_subjects():
    header, *rows = make_rows(SUBJECTS, headings=["Tier-Kennung", "herd"])
    content = write_csv([["no", *header], *([number, *row] for number, row in enumerate(rows * 2, 1))])
    assert_counts(read_after_answer(content, "repeated_subjects", "are one subject"), SUBJECTS)


@pytest.mark.parametrize("shape", ["wide", "long"])
def test_ids_that_restart_in_each_herd(shape):
    subjects = [subject._replace(id=number % 80 + 1) for number, subject in enumerate(SUBJECTS)]
    rows = make_rows(subjects, headings=["id", "Bestand"])
    if shape == "long":
        rows = [["id", "Bestand", "test", "result"]] + [
            [*r[:2], *pair] for r in rows[1:] for pair in zip(TESTS, r[2:], strict=True)
        ]
    question = get_question(write_csv(rows))
    assert "Bestand" in [column["heading"] for column in question["population_columns"]]
    assert_counts(read_after_answer(write_csv(rows), "ids_restart", "'Bestand'"), subjects)


@pytest.mark.parametrize(
    "names", [("K+", "K-"), ("PK{}", "NK{}"), ("TP {}", "TN {}"), ("Std{}", "H2O"), ("9{}", "8{}")]
)
@pytest.mark.parametrize("size", [60, 25_000])
def test_ids_that_break_the_pattern(names, size):
    subjects = simulate_subjects(size)
    controls = [
        [name.format(n), "Alder", *results]
        for n in range(3)
        for name, results in zip(names, [POSITIVE, NEGATIVE], strict=True)
    ]
    table = read_after_answer(write_study(subjects, *controls), "possible_controls", "Leave out")
    assert_counts(table, subjects)
    assert table["ledger"]["left_out"] == {"filtered": 6}


@pytest.mark.parametrize(("template", "control_template"), [("K{:04}", "K{:04}-QC"), ("{}", "9999{}")])
def test_ids_that_differ_only_in_suffix_or_length(template, control_template):
    subjects = [subject._replace(id=template.format(number)) for number, subject in enumerate(SUBJECTS)]
    controls = [[control_template.format(n), "Alder", *(POSITIVE if n % 2 else NEGATIVE)] for n in range(6)]
    assert_counts(read_after_answer(write_study(subjects, *controls), "possible_controls", "Leave out"), SUBJECTS)


def test_controls_among_ids_that_no_heading_names():
    rows = [
        *make_rows(SUBJECTS, headings=["Oormerk", "herd"]),
        ["PK1", "Alder", *POSITIVE],
        ["NK1", "Alder", *NEGATIVE],
    ]
    assert_counts(
        read_after_answer(write_csv([row[1], row[0], *row[2:]] for row in rows), "possible_controls", "Leave out"),
        SUBJECTS,
    )


def test_controls_that_are_listed_as_a_herd():
    content = write_study(SUBJECTS, ["K9000", "controls", *POSITIVE], ["K9001", "controls", *NEGATIVE])
    assert_counts(read_after_answer(content, "possible_controls", "Leave out"), SUBJECTS)


def test_irregular_ids_may_be_confirmed_as_subjects():
    content = write_study(SUBJECTS, ["X1", "Alder", *POSITIVE])
    assert read_after_answer(content, "possible_controls", "are subjects")["ledger"]["subjects"] == 161


def write_with_controls(labels):
    controls = [
        [f"K9{n}{sign}", "Birch", *results, labels[sign]]
        for n in range(6)
        for sign, results in enumerate([POSITIVE, NEGATIVE], 1)
    ]
    return write_study(SUBJECTS, *controls, Art=lambda *_: labels[0])


@pytest.mark.parametrize(
    "labels",
    [
        ("Probe", "Positivkontrolle", "Negativkontrolle"),
        ("muestra", "control positivo", "control negativo"),
        ("échantillon", "témoin positif", "témoin négatif"),
        ("Unknown", "Standard", "NTC"),
    ],
)
def test_labelled_controls_are_left_out(labels):
    table = read_job(write_with_controls(labels))
    assert_counts(table, SUBJECTS)
    assert table["ledger"]["left_out"] == {"control": 12}
    assert read_job(write_with_controls(labels), filter=[{"column": "Art"}])["ledger"]["subjects"] == 172


@pytest.mark.parametrize(
    "labels",
    [
        ("näyte", "vertailu A", "vertailu B"),
        ("sample", "QC", "QC"),
        ("", "control", "control"),
        ("样本", "阳对照", "阴对照"),
    ],
)
def test_controls_under_unknown_labels_are_found_by_their_results(labels):
    assert_counts(read_after_answer(write_with_controls(labels), "possible_controls", "Leave out"), SUBJECTS)


@pytest.mark.parametrize("heading", ["Omit", "is_control"])
def test_rows_that_are_flagged(heading):
    content = write_study(SUBJECTS, ["K9000", "Alder", "pos", "neg", "neg", "true"], **{heading: lambda *_: "false"})
    assert_counts(read_after_answer(content, "possible_controls", "Leave out"), SUBJECTS)


def make_count_table(subjects):
    return [
        [herd, *results, count] for (herd, results), count in Counter((s.herd, s.results) for s in subjects).items()
    ]


@pytest.mark.parametrize("name", ["Ensemble", "合计", "A+B"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_population_that_sums_the_others(name, is_first):
    parts = [make_count_table(SUBJECTS), make_count_table([subject._replace(herd=name) for subject in SUBJECTS])]
    content = write_csv([["Betrieb", *TESTS, "n"], *parts[is_first], *parts[not is_first]])
    assert_counts(read_job(content), SUBJECTS)
    assert read_job(content, population_names=[name])["ledger"]["subjects"] == 320


def test_subtotals_of_regions():
    subjects = simulate_subjects(600, herds="abcd")
    rows = [["herd", *TESTS, "n"]]
    for region, members in (("Ost", subjects[:300]), ("West", subjects[300:])):
        rows += make_count_table(members) + make_count_table([subject._replace(herd=region) for subject in members])
    assert_counts(read_job(write_csv(rows)), subjects)


def test_a_total_that_does_not_add_up():
    content = expand_lines("herd,PCR,n / a,+,4 / a,-,7 / b,+,1 / b,-,9 / All,+,5 / All,-,15")
    assert count_patterns(read_after_answer(content, "doubtful_total", "Leave out")) == {"+": 5, "-": 16}


@pytest.mark.parametrize(
    ("heading", "herds", "is_shuffled"),
    [
        ("Bestand", ["Nord", "Süd"], True),
        ("hato", list(map(str, range(1, 9))), False),
        ("village", ["x", "y"], True),
        ("gård", ["0", "1"], False),
    ],
)
def test_a_grouping_column_that_was_not_used(heading, herds, is_shuffled):
    subjects = simulate_subjects(240, herds=herds)
    content = write_study(shuffle(subjects) if is_shuffled else subjects, headings=["id", heading])
    layout = {"tests": TESTS} if herds == ["0", "1"] else {}
    assert_counts(read_after_answer(content, "unused_grouping", heading, **layout), subjects)
    assert_counts(read_after_answer(content, "unused_grouping", "one population", **layout), subjects, pooled=True)


def test_a_column_of_zeros_and_ones_is_offered_as_the_population():
    subjects = simulate_subjects(herds=["0", "1"])
    content = write_study(subjects, headings=["id", "gård"])
    ledger = read_table(content)["ledger"]
    assert {"position": 2, "heading": "gård", "levels": 2} in ledger["population_columns"]
    assert_counts(read_job(content, **ledger["layout"] | {"population": 2}), subjects)


def test_the_strata_of_a_table_of_counts_are_its_populations():
    rows = make_count_table(SUBJECTS)
    assert_counts(read_job(write_csv([["Bestand", *TESTS, "n"], *rows])), SUBJECTS)
    assert_counts(read_after_answer(write_csv([["sex", *TESTS, "n"], *rows]), "unused_grouping", "'sex'"), SUBJECTS)


@pytest.mark.parametrize("blank", ["", "N/A", "NaN", "."])
@pytest.mark.parametrize("is_ct", [True, False])
def test_a_test_with_blanks_for_negatives(blank, is_ct):
    def make_cell(result, number):
        return (20 + number % 150 / 10 if is_ct else "pos") if result else 38.2 if is_ct and number % 20 == 0 else blank

    layout = {"tests": with_cutoff("ELISA", "<= 35")} if is_ct else {}
    content = write_csv(replace_test(SUBJECTS, 1, make_cell))
    assert_counts(read_after_answer(content, "blank_results", "is negative", **layout), SUBJECTS)
    assert (
        read_after_answer(content, "blank_results", "is missing", **layout)["ledger"]["tests"]["ELISA"]["missing"] > 80
    )


def test_subjects_that_are_empty_rows_are_not_lost_silently():
    content = write_csv(row[2:] for row in make_rows(SUBJECTS, words=["", "pos"]))
    assert get_open_codes(read_table(content, values={"": "negative"})) == ["empty_rows"]


def test_a_long_table_that_lists_only_the_positives_of_one_test():
    rows = [[s.id, s.herd, test, word] for s in SUBJECTS for test, word in zip(TESTS, s.spell(), strict=True)]
    content = write_csv([["id", "herd", "test", "result"], *(row for row in rows if row[2:] != ["culture", "neg"])])
    assert_counts(read_after_answer(content, "absent_results", "are negative"), SUBJECTS)


@pytest.mark.parametrize("code", [999, 99, -1, -9, -999, 9999, 888, "999.0", 500])
def test_an_outlying_code_under_a_cutoff(code):
    rows = replace_test(SUBJECTS, 1, lambda result, n: code if n < 5 else round(1.2 * result + n % 37 / 50, 2))
    table = read_after_answer(write_csv(rows), "unknown_words", "is missing", tests=with_cutoff("ELISA", ">= 1"))
    assert_counts(table, [s._replace(results=(s.results[0], None, s.results[2])) for s in SUBJECTS[:5]] + SUBJECTS[5:])


@pytest.mark.parametrize(
    ("make_cell", "cutoff"),
    [
        (lambda result, n: f"{50 * result + n % 40}%", ">= 45%"),
        (lambda result, n: f"{50 * result + n % 40},5 %", ">= 45"),
        (lambda result, n: 60 * result + n % 40, ">= 45%"),
        (lambda result, n: 4 + n % 9 if result else n % 6 - 2, ">= 4"),
        (lambda result, n: 10 ** (3 + n % 5) if result else 0, "> 50"),
        (lambda result, n: 20 * 2 ** (n % 3 + 4 * result), ">= 1:160"),
    ],
)
def test_ordinary_measurements_under_a_cutoff(make_cell, cutoff):
    rows = replace_test(SUBJECTS, 1, make_cell)
    assert_counts(read_job(write_csv(rows, ";"), tests=with_cutoff("ELISA", cutoff)), SUBJECTS)


@pytest.mark.parametrize(
    ("make_cell", "cutoff"),
    [
        (lambda result, n: (50 * result + n % 40) / 100, ">= 45%"),
        (lambda result, n: (50 * result + n % 40) / 100, ">= 45"),
        (lambda result, n: f"{50 * result + n % 40}%", ">= 0.45"),
    ],
)
def test_a_percentage_and_a_fraction_under_one_cutoff(make_cell, cutoff):
    content = write_xlsx(replace_test(SUBJECTS, 1, make_cell))
    assert_counts(
        read_after_answer(content, "cutoff_scale", "Positive is", tests=with_cutoff("ELISA", cutoff)), SUBJECTS
    )


@pytest.mark.parametrize("cell", [0.0972222, 0.00625])
def test_a_titre_that_became_a_fraction(cell):
    question = get_question(
        write_xlsx([["IFAT"], ["1:320"], [cell]]), tests=[{"name": "IFAT", "cutoff": {"positive": ">= 1:160"}}]
    )
    assert [entry["word"] for entry in question["words"]] == [str(cell)]


@pytest.mark.parametrize(
    "text",
    [
        "id,test,result,Einheit / a,PCR,5000,IU/mL / b,PCR,3.7,log IU/mL / c,PCR,20,IU/mL",
        "id,PCR,unit / a,5000,IU/mL / b,3.7,log IU/mL / c,20,IU/mL",
    ],
)
def test_several_units_under_one_cutoff(text):
    test = {"name": "PCR", "cutoff": {"positive": ">= 1000"}}
    content = expand_lines(text)
    assert count_patterns(read_after_answer(content, "mixed_units", "is in IU/mL", tests=[test])) == {"+": 1, "-": 1}
    test["unit_cutoffs"] = {"log IU/mL": {"positive": ">= 3"}}
    assert count_patterns(read_job(content, tests=[test])) == {"+": 2, "-": 1}


@pytest.mark.parametrize("heading", ["BVD", "Gravidez", "HIV"])
@pytest.mark.parametrize("seed", range(3))
def test_a_column_unrelated_to_the_tests(heading, seed):
    subjects = simulate_subjects(200, seed)
    content = write_study(subjects, **{heading: lambda _, rng: rng.choice(["neg", "pos"], p=[0.7, 0.3])})
    assert_counts(read_after_answer(content, "unrelated_column", "Leave out"), subjects)


def test_a_test_that_is_coded_in_reverse():
    content = write_csv(replace_test(SUBJECTS, 2, lambda result, _: 1 - result))
    assert get_question(content, job={})["code"] == "unrelated_column"


@pytest.mark.parametrize(
    ("heading", "words", "values"),
    [
        ("history", (0, 1), {}),
        ("contact", ("no", "yes"), {}),
        ("Tenyésztés", ("nincs", "van"), {"nincs": "negative", "van": "positive"}),
        ("Status", ("healthy", "infected"), {"healthy": "negative", "infected": "positive"}),
    ],
)
def test_a_test_under_a_misleading_heading_is_not_dropped(heading, words, values):
    subjects = shuffle(SUBJECTS)
    header, *rows = make_rows(subjects, words=(0, 1))
    content = write_csv([[*header[:-1], heading], *([*row[:-1], words[row[-1]]] for row in rows)])
    assert_counts(read_job(content, **answer_question(content, "unused_results", "Count"), values=values), subjects)


@pytest.mark.parametrize("heading", ["qPCR", "Zyklus", "gen E"])
@pytest.mark.parametrize("negative", ["", "kein Signal", 45])
def test_a_column_of_measurements_is_not_dropped(heading, negative):
    rows = replace_test(SUBJECTS, 0, lambda result, n: 18 + n / 10 if result else negative)
    rows[0][2] = heading
    layout = answer_question(write_csv(rows), "unused_results", "Count")
    layout["tests"][0] |= {"cutoff": {"positive": "<= 35"}, "values": {str(negative): "negative"}}
    assert_counts(read_job(write_csv(rows), **layout), SUBJECTS)


def test_a_numeric_test_in_a_long_table_is_not_dropped():
    rows = [
        [s.id, *pair] for n, s in enumerate(SUBJECTS) for pair in zip(TESTS, [20 + n / 9, *s.spell()[1:]], strict=True)
    ]
    assert get_question(write_csv([["id", "test", "result"], *rows]), job={})["code"] == "unused_results"


@pytest.mark.parametrize("statuses", [["P", "D", "C"], ["completed", "withdrawn"], ["F", "W"], ["active", "withdrawn"]])
def test_a_status_that_may_describe_the_animal(statuses):
    content = write_study(SUBJECTS, Status=lambda _, rng: rng.choice(statuses))
    assert_counts(read_after_answer(content, "doubtful_status", "count every row"), SUBJECTS)


def test_a_status_that_only_an_animal_can_have():
    assert_counts(
        read_job(write_study(SUBJECTS, Status=lambda _, rng: rng.choice(["dry", "lactating", "D"]))), SUBJECTS
    )


def test_result_statuses_under_any_heading():
    content = write_study(SUBJECTS, ["K9000", "Alder", *POSITIVE, "preliminary"], Freigabe=lambda *_: "final")
    assert_counts(read_job(content), SUBJECTS)


@pytest.mark.parametrize("names", [TESTS, ["Haut", "Blut", "Milch"], ["A", "B", "C"]])
@pytest.mark.parametrize(
    ("words", "label"),
    [((1, 2), "'2' is positive"), ((2, 1), "'1' is positive"), (("ei", "kyllä"), "'kyllä' is positive")],
)
def test_results_coded_1_and_2_or_in_two_unknown_words(names, words, label):
    content = write_csv([["id", "herd", *names], *make_rows(SUBJECTS, words=words)[1:]])
    assert_counts(read_after_answer(content, "unknown_words", label), SUBJECTS)


def test_a_herd_named_na():
    subjects = simulate_subjects(herds=["NA", "Birch"])
    assert_counts(read_after_answer(write_study(subjects), "no_population", "'NA' is the name"), subjects)
    subjects = simulate_subjects(herds=["NA", "EU", "SA"])
    assert_counts(read_job(write_study(subjects)), subjects)


def test_a_provisional_table_is_no_job_and_its_layout_confirms_nothing():
    content = write_study(SUBJECTS, headings=["id", "Bestand"])
    table = read_table(content)
    with pytest.raises(ValidationError) as error:
        load_job(table)
    assert list(error.value.messages["ledger"]) == ["questions"]
    assert get_question(content, job={}, **table["ledger"]["layout"])["code"] == "unused_grouping"
    answered = read_job(content, **table["ledger"]["questions"][0]["options"][0]["layout"])
    assert count_cells(load_job(answered).document) == count_cells(answered)
