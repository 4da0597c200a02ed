"""The same subjects give the same table in every format and shape."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless.examples import load_example
from goldless.schemas.files.upload import FileValidationError, read_file
from goldless.schemas.job import load_job
from tests.support import lab_files as files

SHAPES = {"wide": files.make_wide_rows, "long": files.make_long_rows, "counts": files.make_count_rows}
WRITERS = {
    "csv": files.write_csv,
    "windows csv": lambda rows: files.write_csv(rows, ";", "\r\n", "cp1252"),
    "unicode text": lambda rows: files.write_csv(rows, "\t", "\r\n", "utf-16"),
    "csv with a BOM": lambda rows: files.write_csv(rows, ",", "\r", "utf-8-sig"),
    "xlsx": files.write_xlsx,
    "xls": files.write_xls,
    "ods": files.write_ods,
}
FEEDS = {
    "hl7": (files.write_hl7, "sender"),
    "bundle": (lambda *study: files.write_bundle(files.make_observations(*study)), "performer"),
    "ndjson": (lambda *study: files.write_ndjson(files.make_observations(*study)), "performer"),
}
WORDS = [
    (0, 1), (False, True), ("-", "+"), ("n", "p"), ("NEG", " Pos "), ("No", "Yes"), ("Not Detected", "Detected"),
    ("Non-Reactive", "Reactive"), ("NDET", "DET"), ("260415000.0", "260373001.0"), ("négatif", "positif"),
]  # fmt: skip


MELIOIDOSIS = load_job(load_example("melioidosis")).document


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_melioidosis_in_every_spreadsheet(shape, writer):
    content = WRITERS[writer](SHAPES[shape](MELIOIDOSIS["tests"], list(files.count_cells(MELIOIDOSIS).elements())))
    answer = read_file(content, None)
    assert (answer["tests"], answer["data"]) == (MELIOIDOSIS["tests"], MELIOIDOSIS["data"])
    assert (answer["ledger"]["shape"], answer["ledger"]["subjects"]) == (shape, 320)
    assert files.get_open_codes(answer) == []


@pytest.mark.parametrize("feed", FEEDS)
def test_melioidosis_in_every_feed(feed):
    answer = read_file(
        FEEDS[feed][0](MELIOIDOSIS["tests"], list(files.count_cells(MELIOIDOSIS).elements())),
        {"tests": MELIOIDOSIS["tests"]},
    )
    assert (answer["tests"], answer["data"]) == (MELIOIDOSIS["tests"], MELIOIDOSIS["data"])
    assert load_job(answer).document["data"] == MELIOIDOSIS["data"]


@st.composite
def studies(draw):
    names = st.sampled_from(["culture", "IHA", "PCR 2", "IgM_ICT", "Test Ä", "B", "T1"])
    tests = draw(st.lists(names, min_size=2, max_size=4, unique=True))
    population = st.sampled_from(["North", "Süd", "007", "7", "a, b; c"])
    subjects = st.tuples(population, st.tuples(*[st.sampled_from([0, 1, None])] * len(tests)))
    return tests, [("North", (1,) * len(tests)), *draw(st.lists(subjects, max_size=25))]


def count_expected_cells(subjects):
    return Counter(subject for subject in subjects if set(subject[1]) != {None})


@settings(max_examples=150, derandomize=True, deadline=None)
@given(studies(), st.sampled_from(list(SHAPES)), st.sampled_from(list(WRITERS)), st.sampled_from(WORDS), st.data())
def test_any_study_round_trips_through_an_irregular_spreadsheet(study, shape, writer, words, data):
    heading, *rows = SHAPES[shape](*study, words)
    if shape != "counts":
        rows += data.draw(st.lists(st.sampled_from(rows), max_size=3), label="sent twice")
    rows += data.draw(st.lists(st.sampled_from([[], [""] * len(heading), [" "], heading]), max_size=3))
    titles = data.draw(st.sampled_from([[], [["Results, by herd"], []], [["Lab", "Central"], ["Page", 1], []]]))
    answer = files.read_table(WRITERS[writer]([*titles, heading, *data.draw(st.permutations(rows))]))
    assert sorted(answer["tests"]) == sorted(study[0])
    assert files.count_cells({**answer, "tests": study[0]}) == count_expected_cells(study[1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(studies(), st.sampled_from(list(FEEDS)))
def test_any_study_round_trips_through_a_feed(study, feed):
    write, population = FEEDS[feed]
    answer = files.read_table(write(*study), population=population)
    assert (answer["tests"], files.count_cells(answer)) == (study[0], count_expected_cells(study[1]))


SMALL_STUDY = ["PCR", "ELISA"], [("North", (1, 0)), ("North", (0, None)), ("South", (1, 1)), ("South", (0, 0))]
VALID_FILES = [
    *(files.write_csv(rows(*SMALL_STUDY)) for rows in SHAPES.values()),
    *(write(files.make_wide_rows(*SMALL_STUDY)) for write in (files.write_xlsx, files.write_xls, files.write_ods)),
    b"Herd A\n,B +,B -\nA +,31,4\nA -,9,56\nHerd B\n,B +,B -\nA +,3,4\nA -,9,5",
    b"id,PCR,,ELISA,\n,Ct,Result,OD,Result\na,21,pos,0.1,neg\nb,,neg,0.2,neg\n",
    b"Herd A\nid,PCR\n1,pos\n2,neg\nHerd B\nid,ELISA\n1,pos\n2,neg\n",
    b"a[] b[]\n1 0\n0 0\nEND",
    *(write(*SMALL_STUDY) for write, _ in FEEDS.values()),
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(VALID_FILES), st.randoms(use_true_random=True))
def test_a_damaged_file_is_read_or_rejected_but_never_crashes(content, random):
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(content) + 1)
        patch = random.choice([b"", b'"', b",", b"\n", b"|", b"^", b"\xff", b"\0", b"1", b"[]", b"null", b"\xc2\xb2"])
        content = content[:start] + patch + content[start + random.choice([0, 1, 2, 9, 60, 10_000]) :]
    try:
        ledger = read_file(content, None)["ledger"]
    except FileValidationError as rejection:
        assert rejection.question["message"].endswith(".")
    else:
        assert ledger["read"] == ledger["used"] + sum(ledger["left_out"].values())
