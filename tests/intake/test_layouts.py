"""The layouts in which people arrange a study."""

import io
import zipfile
from collections import Counter

import pytest

from tests.support.lab_files import (
    count_cells,
    count_patterns,
    expand_lines,
    get_open_codes,
    get_question,
    read_after_answer,
    read_job,
    read_table,
    write_csv,
    write_ods,
    write_xls,
    write_xlsx,
)
from tests.support.simulated_studies import HERDS, TESTS, assert_counts, make_rows, shuffle, simulate_subjects

SUBJECTS = simulate_subjects()
TWO_BY_TWO = {"++": 31, "+-": 4, "-+": 9, "--": 56}
WORKBOOK_WRITERS = [write_xlsx, write_xls, write_ods]


def make_herd_rows(herd, restarts=False):
    subjects = [subject for subject in SUBJECTS if subject.herd == herd]
    return [["id", *TESTS], *([n if restarts else s.id, *s.spell()] for n, s in enumerate(subjects, 1))]


def make_test_rows(index, heading=None, id_heading="id"):
    rows = [[subject.id, subject.spell()[index]] for subject in shuffle(SUBJECTS, index)]
    return [[id_heading, heading or TESTS[index]], *rows]


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        (",IFAT -,IFAT + / Smear -,56,9 / Smear +,4,31", ["Smear", "IFAT"]),
        (
            "Kultur,ELISA positiv,ELISA negativ,Summe / positiv,31,4,35 / negativ,9,56,65 / Insgesamt,40,60,100",
            ["Kultur", "ELISA"],
        ),
        ("PCR \\ LAMP,pos,neg / pos,31,4 / neg,9,56", ["PCR", "LAMP"]),
        (",,RDT, / ,,Positive,Negative / PCR,Positive,31,4 / ,Negative,9,56", ["PCR", "RDT"]),
        ("Table 2 /  / ,Detected,Not detected / Detected,31,4 / Not detected,9,56", ["test 1", "test 2"]),
        ('"","0","1" / "0",56,9 / "1",4,31', ["test 1", "test 2"]),
        (",B+,B\u2212 / A+,31,4 / A\u2212,9,56", ["A", "B"]),
        ("TN,FN,FP,TP / 56,9,4,31", ["index", "reference"]),
        ("étude,VP,FP,FN,VN / Dupont,31,4,9,56", ["index", "reference"]),
        ("True positives,False positives,False negatives,True negatives,N / 31,4,9,56,100", ["index", "reference"]),
        ("cell,n / TP,31 / FP,4 / FN,9 / TN,56", ["index", "reference"]),
        ("--,-+,+-,++ / 56,9,4,31", ["test 1", "test 2"]),
        ("n11,n10,n01,n00 / 31,4,9,56", ["test 1", "test 2"]),
        ("site,11,10,01,00 / x,31,4,9,56", ["test 1", "test 2"]),
        ("pos/pos,pos/neg,neg/pos,neg/neg / 31,4,9,56", ["test 1", "test 2"]),
        ("PCR+ ELISA+,PCR+ ELISA-,PCR- ELISA+,PCR- ELISA- / 31,4,9,56", ["PCR", "ELISA"]),
        ("T1+T2+,T1+T2-,T1-T2+,T1-T2- / 31,4,9,56", ["T1", "T2"]),
        ("pattern,count / ++,31 / +-,4 / -+,9 / --,56", ["test 1", "test 2"]),
        ("Muster,Anzahl / 11,31 / 10,4 / 01,9 / 00,56", ["test 1", "test 2"]),
    ],
)
@pytest.mark.parametrize("separator", ",\t")
def test_results_in_headings_or_labels(text, tests, separator):
    table = read_job(expand_lines(text).replace(",", separator))
    assert (table["tests"], count_patterns(table)) == (tests, TWO_BY_TWO)


@pytest.mark.parametrize(
    "text",
    [
        "Autor,Jahr,TP,FP,FN,TN / Alder,2001,31,4,9,56 / Birch,2003,7,1,2,20",
        "Hof,++,+-,-+,--,n / Alder,31,4,9,56,100 / Birch,7,1,2,20,30 / Beide,38,5,11,76,130",
        "herd,PCR,ELISA +,ELISA - / Alder,+,31,4 / ,-,9,56 / Birch,+,7,1 / ,-,2,20",
        "Herd Alder / ,ELISA +,ELISA - / PCR +,31,4 / PCR -,9,56 /  / "
        "Herd Birch / ,ELISA +,ELISA - / PCR +,7,1 / PCR -,2,20",
    ],
)
def test_cross_tables_of_several_populations(text):
    cells = count_cells(read_job(expand_lines(text)))
    assert [[count for (name, _), count in sorted(cells.items()) if herd in name] for herd in HERDS] == [
        [56, 9, 4, 31],
        [20, 2, 1, 7],
    ]


def test_patterns_of_three_tests_as_headings():
    counts = Counter((subject.herd, subject.results) for subject in SUBJECTS)
    patterns = sorted({results for _, results in counts})
    header = ["farm", *("/".join("-+"[result] for result in pattern) for pattern in patterns)]
    assert_counts(
        read_job(write_csv([header, *([herd, *(counts[herd, p] for p in patterns)] for herd in HERDS)])), SUBJECTS
    )


@pytest.mark.parametrize(
    "text", ["study,TP,FP,FN,N / a,31,4,9,100", "+/+,+/-,-/+,-/-,- / 31,4,9,50,6", "+++,+-+,-+-,--+ / 31,4,9,6"]
)
def test_a_pattern_that_is_absent_from_the_headings(text):
    assert get_question(expand_lines(text))["code"] == "incomplete_patterns"


def test_a_pattern_with_a_missing_result():
    table = read_job(expand_lines("+/+,+/-,-/+,-/-,-/NA / 31,4,9,56,6"))
    assert count_patterns(table) == TWO_BY_TWO | {"-.": 6}


def test_an_unknown_column_of_a_cross_table_is_asked_about():
    content = expand_lines(",ELISA +,ELISA -,ELISA weak / PCR +,30,4,1 / PCR -,7,56,2")
    assert count_patterns(read_after_answer(content, "unknown_words", "is positive")) == TWO_BY_TWO


@pytest.mark.parametrize(
    "text", ["test,positive,negative / PCR,35,65 / ELISA,40,60", "herd,PCR +,PCR -,ELISA +,ELISA - / a,35,65,40,60"]
)
def test_totals_of_each_test_are_no_cross_table(text):
    assert get_question(expand_lines(text), job={})["code"] in ("no_results", "column_needed", "unknown_words")


@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        (
            ["Tier", "Betrieb", "PCR", "", "ELISA", "", "culture", ""],
            ["", "", "Wert", "Befund"] + ["Wert", "Befund"] * 2,
        ),
        (
            ["", "", "PCR", "", "ELISA", "", "culture", ""],
            ["id", "herd", "Ct", "Result", "OD", "Result", "d", "Result"],
        ),
        (["id", "herd", "PCR", "PCR", "ELISA", "ELISA", "culture", "culture"], ["", "", *["valor", "lectura"] * 3]),
    ],
)
@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_two_header_rows(upper, lower, write):
    rows = [[s.id, s.herd, *(cell for y in s.results for cell in (2.5 + y, "-+"[y]))] for s in SUBJECTS]
    table = read_job(write([["Survey 2024"], [], upper, lower, *rows]))
    assert table["tests"] == TESTS
    assert_counts(table, SUBJECTS)


def test_one_group_heading_above_the_tests():
    table = read_job(write_csv([["id", "herd", "Ergebnisse", "", ""], ["", "", *TESTS], *make_rows(SUBJECTS)[1:]]))
    assert table["tests"] == TESTS
    assert_counts(table, SUBJECTS)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("write", WORKBOOK_WRITERS)
def test_a_sheet_for_each_herd(write, restarts):
    birch = [[row[0], *row[:0:-1]] for row in make_herd_rows("Birch", restarts)]
    table = read_job(
        write(About=[["A survey"]], Alder=make_herd_rows("Alder", restarts), Birch=[["Birch farm"], *birch])
    )
    assert_counts(table, SUBJECTS)
    assert table["ledger"]["layout"]["sheet"] == list(HERDS)


@pytest.mark.parametrize(("heading", "id_heading"), [(None, "id"), ("Ergebnis", "Ohrmarke"), ("result", "sample")])
@pytest.mark.parametrize("layout", [{}, {"tests": TESTS}])
def test_a_sheet_for_each_test(heading, id_heading, layout):
    content = write_xlsx(**{test: make_test_rows(index, heading, id_heading) for index, test in enumerate(TESTS)})
    assert_counts(read_job(content, **layout), SUBJECTS, pooled=True)


def test_a_copy_of_a_sheet_is_not_counted_twice_and_its_warning_persists():
    rows = make_rows(SUBJECTS, headings=["id", "Bestand"])
    content = write_xlsx(Data=rows, Copy=rows)
    table = read_table(content, **read_table(content)["ledger"]["layout"] | {"population": "Bestand"})
    assert get_open_codes(table) == ["several_sheets"]
    table = read_after_answer(content, "several_sheets", "only 'Data'", population="Bestand")
    assert_counts(table, SUBJECTS)
    assert [note["code"] for note in table["ledger"]["notes"]] == ["other_sheets"]


def test_sheets_without_ids_are_asked_about():
    content = write_xlsx(**{herd: [row[1:] for row in make_herd_rows(herd)] for herd in HERDS})
    assert_counts(read_after_answer(content, "several_sheets", "is a population"), SUBJECTS)
    assert_counts(read_after_answer(content, "several_sheets", "one table"), SUBJECTS, pooled=True)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("write", [write_csv, write_xlsx])
@pytest.mark.parametrize(
    "arrangement",
    ["repeated header", "reordered header", "two title lines", "first title on top", "one header", "side by side"],
)
def test_a_block_for_each_herd(arrangement, write, restarts):
    alder, birch = (make_herd_rows(herd, restarts) for herd in HERDS)
    rows = {
        "repeated header": [["Alder"], *alder, [], ["Birch"], [], *birch],
        "reordered header": [["Alder"], *alder, ["Birch"], *([row[0], *row[:0:-1]] for row in birch)],
        "two title lines": [["Survey"], ["Alder"], ["May 2024"], *alder, ["Birch"], ["May 2024"], *birch],
        "first title on top": [["Alder"], *alder, ["Birch"], *birch[1:]],
        "one header": [alder[0], ["Alder"], *alder[1:], ["Birch"], *birch[1:]],
        "side by side": [
            ["Alder", "", "", "", "", "Birch"],
            *([*a, "", *b] for a, b in zip(alder, birch, strict=True)),
        ],
    }[arrangement]
    assert_counts(read_job(write(rows)), SUBJECTS)


@pytest.mark.parametrize("arrangement", ["own headings", "titles", "side by side"])
def test_a_block_for_each_test(arrangement):
    blocks = [make_test_rows(index, "result" if arrangement == "titles" else None) for index in range(3)]
    rows = {
        "own headings": [row for block in blocks for row in (*block, [])],
        "titles": [row for test, block in zip(TESTS, blocks, strict=True) for row in ([test], *block)],
        "side by side": [[cell for row in parts for cell in (*row, "")] for parts in zip(*blocks, strict=True)],
    }[arrangement]
    table = read_job(write_csv(rows))
    assert table["tests"] == TESTS
    assert_counts(table, SUBJECTS, pooled=True)


def test_blocks_with_the_same_subjects_are_asked_about():
    rows = make_herd_rows("Alder")
    content = write_csv([["Frühjahr"], *rows, ["Herbst"], *rows])
    assert_counts(read_after_answer(content, "several_sections", "only 'Herbst'"), SUBJECTS[:80], pooled=True)


@pytest.mark.parametrize(
    "header",
    [
        ["Tier", "herd", "Verfahren", "Urteil"],
        ["k", "herd", "variable", "y"],
        ["个体", "herd", "方法", "结果"],
        ["subject", "herd", "reader", "call"],
    ],
)
@pytest.mark.parametrize("names", [TESTS, ["Ann", "Bo", "Cy"], ["1", "2", "3"]])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 0, 1)])
def test_a_long_table_under_any_headings(header, names, order):
    rows = [[n + 500, s.herd, name, s.spell()[k]] for k, name in enumerate(names) for n, s in enumerate(SUBJECTS)]
    table = read_job(write_csv([row[index] for index in order] for row in [header, *rows]))
    assert table["tests"] == names
    assert_counts(table, SUBJECTS)


def test_a_long_table_whose_ids_are_written_once():
    rows = [["" if k else s.id, test, s.spell()[k]] for s in SUBJECTS for k, test in enumerate(TESTS)]
    content = write_csv([["id", "test", "result"], *rows])
    assert_counts(read_after_answer(content, "incomplete_rows", "repeats the cell above"), SUBJECTS, pooled=True)


@pytest.mark.parametrize("heading", ["herd", "Stall"])
def test_a_herd_that_is_written_once(heading):
    subjects = [s if n % 80 == 0 else s._replace(herd="") for n, s in enumerate(SUBJECTS)]
    content = write_csv(make_rows(subjects, headings=["id", heading]))
    assert_counts(
        read_job(content) if heading == "herd" else read_after_answer(content, "unused_grouping", heading), SUBJECTS
    )


def test_ditto_marks():
    subjects = [s if n % 80 == 0 else s._replace(herd='"') for n, s in enumerate(SUBJECTS)]
    assert_counts(read_job(write_csv(make_rows(subjects))), SUBJECTS)


@pytest.mark.parametrize("size", [20, 160])
def test_a_column_for_each_subject(size):
    subjects = simulate_subjects(size)
    assert_counts(read_job(write_csv(zip(*make_rows(subjects), strict=True))), subjects)


def test_a_sheet_that_describes_the_same_subjects():
    rows = make_rows(SUBJECTS)
    content = write_xlsx(Results=[[row[0], *row[2:]] for row in rows], Animals=[row[:2] for row in rows])
    assert_counts(read_job(content), SUBJECTS)
    cycles = [["id", "Zyklus"], *([s.id, 20 + n / 20 if s.results[2] else ""] for n, s in enumerate(SUBJECTS))]
    assert get_question(write_xlsx(A=[row[:4] for row in rows], B=cycles), job={})["code"] == "unused_results"


def test_the_blanks_of_a_pivot_table_can_be_filled():
    content = expand_lines("PCR,ELISA,n / pos,pos,31 / ,neg,4 / neg,pos,9 / ,neg,56")
    assert count_patterns(read_after_answer(content, "doubtful_blanks", "repeats the result")) == TWO_BY_TWO


@pytest.mark.parametrize(
    "format_row",
    [
        lambda row: " ".join(map(str, row)),
        lambda row: "".join(f"{cell:>10}" for cell in row) + "  ",
        lambda row: " ".join(f'"{cell}"' for cell in row),
        lambda row: f"{row[0]} {row[1]}\t{row[2]}  {row[3]} {row[4]}",
    ],
)
@pytest.mark.parametrize("words", [(0, 1), ("neg", "pos")])
def test_space_separated_text(format_row, words):
    assert_counts(read_job("\r\n".join(map(format_row, make_rows(SUBJECTS, words)))), SUBJECTS)


def test_winbugs_and_r_tables():
    table = read_job(expand_lines("y[,1] y[,2] / 1 0 / 0 NA / 1 1 / END"))
    assert count_patterns(table) == {"+-": 1, "-.": 1, "++": 1}
    table = read_job(expand_lines('"PCR" "ELISA" / "a" 1 0 / "b" 0 NA / "c" 1 1'))
    assert (table["tests"], count_patterns(table)) == (["PCR", "ELISA"], {"+-": 1, "-.": 1, "++": 1})


def test_a_short_space_separated_row_is_not_shifted():
    assert get_question(expand_lines("A B C / 1 0 1 / 0   1 / 1 1 1"))["code"] == "malformed"


def test_one_column_of_words_is_not_split_at_spaces():
    assert count_patterns(read_job(expand_lines("PCR result / not detected / not detected / detected"))) == {
        "-": 2,
        "+": 1,
    }


@pytest.mark.parametrize("write", WORKBOOK_WRITERS)
def test_merged_cells_in_every_workbook_format(write):
    rows = [["id", "population", "PCR", "ELISA"], ["a", "x", "neg", None], ["b", None, 1, 0]]
    assert count_cells(read_job(write(rows, merged=["C2:D2", "B2:B3"]))) == {("x", (0, 0)): 1, ("x", (1, 0)): 1}


@pytest.mark.parametrize("cells", [["pos", "=1+0"], ["=1+0", "=0+0"]])
def test_a_formula_without_a_cached_value_is_no_blank(cells):
    content = write_xlsx(Notes=[["x"]], Data=[["id", "ELISA", "PCR"], ["a", "pos", cells[0]], ["b", "neg", cells[1]]])
    assert [entry["word"] for entry in get_question(content)["words"]] == ["#UNCALCULATED"]


def test_a_formula_with_a_cached_empty_string_is_a_blank():
    source, buffer = zipfile.ZipFile(io.BytesIO(write_xlsx([["A", "B"], [1, "=X1"], [0, 1]]))), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b'<c r="B2">', b'<c r="B2" t="str">'))
    assert count_patterns(read_job(buffer.getvalue())) == {"+.": 1, "-+": 1}


def test_the_row_filter():
    content = write_csv(make_rows(SUBJECTS))
    for rule in ({"include": ["alder"]}, {"exclude": ["Birch "]}):
        table = read_job(content, filter=[{"column": "herd", **rule}])
        assert_counts(table, SUBJECTS[:80])
        assert table["ledger"]["left_out"] == {"filtered": 80}
    assert "'Alder' and 'Birch'" in get_question(content, filter=[{"column": 2, "include": ["Cedar"]}])["message"]
