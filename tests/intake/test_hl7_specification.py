"""HL7 v2: what the standard says about codes, specimens, identifiers, statuses and batches."""

import pytest

from tests.support.lab_files import (
    DETECTED,
    NOT_DETECTED,
    count_cells,
    count_patterns,
    get_question,
    make_message,
    make_obx,
    make_segment,
    read_after_answer,
    read_job,
    read_table,
)

NEGATIVE = make_message("z", make_obx("PCR", NOT_DETECTED))
POSITIVE = make_message("a", make_obx("PCR", DETECTED))


def join_segments(message_type, *segments, sender="LAB"):
    return "\r".join([f"MSH|^~\\&|LIS|{sender}|||20240101||{message_type}||P|2.5.1", *segments, ""])


@pytest.mark.parametrize(
    "value",
    [
        "ND^Nicht durchgeführt^L",
        "NEG^Negative control failed^99LAB",
        "NR^^L",
        "260373001^Kontaminiert^99LAB",
        "POS^Pool positive^L",
    ],
)
def test_a_local_code_means_only_what_its_text_says(value):
    feed = NEGATIVE + make_message("a", make_obx("PCR", value))
    assert count_patterns(read_after_answer(feed, "unknown_words", "is missing")) == {"-": 1}


def test_one_code_in_two_coding_systems_is_two_tests():
    feed = make_message("a", make_obx("101^Culture^99A", "+"), make_obx("101^Serology^99B", "-"))
    assert count_patterns(read_job(feed, tests=["Culture", "Serology"])) == {"+-": 1}


@pytest.mark.parametrize(("flag", "patterns"), [("WR", {"-": 1, "+": 1}), ("A", None), ("POS~NEG", None)])
def test_a_flag_without_a_value_is_never_dropped(flag, patterns):
    feed = NEGATIVE + make_message("a", make_obx("PCR", "", f8=flag))
    table = read_job(feed) if patterns else read_after_answer(feed, "unknown_words", "is positive")
    assert count_patterns(table) == {"-": 1, "+": 1}


@pytest.mark.parametrize("role", ["Q", "C^Calibrator^HL70369", "P~R", "B", "E", "V", "F", "O"])
def test_control_specimens(role):
    table = read_job(NEGATIVE + POSITIVE.replace("SPM|1|^a", make_segment("SPM", f2="^a", f11=role)))
    assert (count_patterns(table), table["ledger"]["left_out"]) == ({"-": 1}, {"control": 1})


def test_the_specimen_role_of_older_versions():
    control = join_segments("ORU^R01", make_segment("OBR", f3="o1", f15="SER^^^^^^Q"), make_obx("PCR", "+"))
    assert count_patterns(read_job(NEGATIVE + control)) == {"-": 1}


def test_pools_are_subjects_only_among_pools():
    pool = POSITIVE.replace("SPM|1|^a", make_segment("SPM", f2="^a", f11="L"))
    assert (count_patterns(read_job(NEGATIVE + pool)), count_patterns(read_job(pool))) == ({"-": 1}, {"+": 1})


@pytest.mark.parametrize("processing_id", ["T", "D^A"])
def test_training_and_debugging_messages(processing_id):
    training = POSITIVE.replace("|P|2.5.1", f"|{processing_id}|2.5.1")
    assert read_job(NEGATIVE + training)["ledger"]["left_out"] == {"not_production": 1}
    assert count_patterns(read_after_answer(training, "not_production", "real results")) == {"+": 1}


@pytest.mark.parametrize(
    ("message_type", "segments"),
    [
        ("OUL^R22", "SPM|1|s1 OBR|1 ORC|RE A+ OBR|2 ORC|RE B+ SPM|2|s2 OBR|3 A- OBR|4 B-"),
        ("OUL^R23", "SPM|1|s1 SAC|1 OBR|1 A+ SAC|2 OBR|2 B+ SPM|2|s2 SAC|1 OBR|3 A- B-"),
        ("OUL^R24", "OBR|1 SPM|1|s1 A+ OBR|2 SPM|1|s2 A- B- OBR|3 SPM|1|s1 B+"),
        ("OUL^R24", "OBR|1 ORC|RE||o1 A+ B+ OBR|2 ORC|RE||o2 A- B-"),
        ("ORU^R01", "SPM|1|s1 OBR|1 A+ OBR|2 B+ SPM|2|s2 OBR|3 A- OBR|4 B-"),
    ],
)
def test_specimens_that_precede_their_results(message_type, segments):
    feed = join_segments(message_type, "PID|1||P1", *(s if "|" in s else make_obx(*s) for s in segments.split()))
    assert count_patterns(read_job(feed, tests=["A", "B"])) == {"++": 1, "--": 1}


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("1^^^H^MR~9^^^NAT^NI", "9^^^NAT^NI~1^^^H^MR", True),
        ("1^^^H^MR~9^^^NAT^NI", "9^^^NAT^NI", True),
        ("1^^^H&2.999.1&ISO", "1^^^H", True),
        ("1^^^H&2.999.1&ISO", "1^^^&2.999.1&ISO", True),
        ("1^^^H&2.999.1&ISO", "1^^^H&2.999.2&ISO", False),
        ("1^^^&2.999.1&ISO", "1^^^&2.999.2&ISO", False),
        ("000^^^NAT^NI~1^^^H^MR", "000^^^NAT^NI~2^^^H^MR", False),
        ("1^^^H^MR~7^^^B^AN", "2^^^G^MR~7^^^B^AN", False),
    ],
)
def test_patient_identifiers(first, second, is_same):
    feed = make_message("a", make_obx("A", "+"), patient=first) + make_message("b", make_obx("B", "-"), patient=second)
    table = read_job(feed, tests=["A", "B"], group_by="patient")
    assert count_patterns(table) == ({"+-": 1} if is_same else {"+.": 1, ".-": 1})


def test_two_senders_that_use_the_same_ids():
    feed = POSITIVE + make_message("a", make_obx("PCR", DETECTED), sender="OTHER")
    assert count_patterns(read_after_answer(feed, "shared_ids", "its own")) == {"+": 2}
    assert count_patterns(read_after_answer(feed, "shared_ids", "same subject")) == {"+": 1}


@pytest.mark.parametrize(("status", "value"), [("D", ""), ("W", "-"), ("C", "+")])
def test_an_amendment_applies_to_its_sub_id(status, value):
    feed = make_message("a", make_obx("PCR", "+", f4="1"), make_obx("PCR", "-", f4="2"))
    assert count_patterns(read_job(feed + make_message("a", make_obx("PCR", value, status, f4="2")))) == {"+": 1}


def test_a_correction_of_one_sub_id_does_not_replace_another():
    feed = make_message("a", make_obx("PCR", "+", f4="1"), make_obx("PCR", "+", f4="2"))
    assert get_question(feed + make_message("a", make_obx("PCR", "-", "C", f4="2")))["code"] == "conflicting_results"


def set_order_field(message, **fields):
    return message.replace(make_segment("OBR", f1="1", f7="20240101"), make_segment("OBR", f1="1", f3="o1", **fields))


@pytest.mark.parametrize("status", ["M", "A", "N", "R", "X"])
def test_an_order_status_that_is_not_final(status):
    feed = NEGATIVE + set_order_field(make_message("a", make_obx("PCR", "+", "")), f25=status)
    assert count_patterns(read_job(feed)) == {"-": 1}


@pytest.mark.parametrize(
    "later",
    [
        set_order_field(make_message("a", make_obx("PCR", "-", "")), f25="M"),
        set_order_field(make_message("a"), f25="X"),
    ],
)
def test_an_order_status_that_withdraws_a_final_result(later):
    assert count_patterns(read_job(NEGATIVE + set_order_field(POSITIVE) + later)) == {"-": 1}


def test_the_result_time_orders_corrections_across_time_zones():
    latest = set_order_field(make_message("a", make_obx("PCR", "+", "C"), sent="202402010900-0800"), f22="202401050800")
    earlier = set_order_field(
        make_message("a", make_obx("PCR", "-", "C"), sent="202402020900+0000"), f22="202401051200"
    )
    assert count_patterns(read_job(latest + earlier)) == {"+": 1}


@pytest.mark.parametrize("fields", [{"f5": "+", "f17": "kit"}, {"f8": "POS"}, {"f5": "+", "f4": "1", "f18": "cycler"}])
def test_status_u_finalizes_the_whole_preliminary_result(fields):
    preliminary = make_message("a", make_segment("OBX", f3="PCR", f11="P", **fields))
    final = make_message("a", make_obx("PCR", "", "U"), sent="20240102")
    assert count_patterns(read_job(preliminary + final)) == count_patterns(read_job(final + preliminary)) == {"+": 1}


@pytest.mark.parametrize(
    ("feed", "patterns"),
    [
        (f"BHS|^~\\&|LIS\r{NEGATIVE}{POSITIVE}", {"-": 1, "+": 1}),
        (f"FHS|^~\\&|LIS\rBHS|^~\\&|LIS\r{NEGATIVE}{POSITIVE}BTS|2", {"-": 1, "+": 1}),
        (f"BHS|^~\\&|LIS\r{NEGATIVE}{POSITIVE[:-2]}", {"-": 1}),
        (NEGATIVE + POSITIVE[: POSITIVE.index("^Detected")], {"-": 1}),
        (f"{NEGATIVE}DSC|next\r", {"-": 1}),
    ],
)
def test_a_truncated_file(feed, patterns):
    assert count_patterns(read_after_answer(feed, "truncated_feed", "Count")) == patterns


def test_a_file_with_fewer_batches_than_its_trailer_states():
    assert get_question(f"FHS|^~\\&|LIS\rBHS|^~\\&|LIS\r{NEGATIVE}BTS|1\rFTS|2")["code"] == "malformed"


def test_continuation_segments_and_hexadecimal_escapes():
    feed = make_message("a", "OBX|1|ST|PCR||Not de\rADD|tected||||||F") + make_message(
        "b", make_obx("PCR", "\\X706F73\\")
    )
    assert count_patterns(read_job(feed)) == {"-": 1, "+": 1}


@pytest.mark.parametrize(
    ("character_set", "codec", "sender"),
    [
        ("8859/2", "iso8859-2", "Łódź"),
        ("8859/5", "iso8859-5", "Москва"),
        ("GB 18030-2000", "gb18030", "東京億"),
        ("BIG-5", "big5", "會院"),
        ("~ISO IR87", "iso2022_jp", "東京万"),
        ("8859/1", "utf-8", "Zürich"),
    ],
)
def test_the_character_set_of_each_message(character_set, codec, sender):
    message = make_message("a", make_obx("PCR", "+"), sender=sender).replace("2.5.1", f"2.5.1||||||{character_set}")
    latin = make_message("b", make_obx("PCR", "-"), sender="Genève").replace("2.5.1", "2.5.1||||||8859/1")
    table = read_job(latin.encode("latin-1") + message.encode(codec), population="sender")
    assert count_cells(table) == {(sender, (1,)): 1, ("Genève", (0,)): 1}


def test_facilities_with_the_same_name_are_different_populations():
    feed = make_message("a", make_obx("PCR", "+"), sender="Lab^1^CLIA") + make_message(
        "b", make_obx("PCR", "-"), sender="Lab^2^CLIA"
    )
    assert count_cells(read_job(feed, population="sender")) == {("Lab (1)", (1,)): 1, ("Lab (2)", (0,)): 1}
    feed = POSITIVE.replace("OBR", "PV1|1|I|ICU^4^^East\rOBR") + NEGATIVE.replace("OBR", "PV1|1|I|ICU^5^^West\rOBR")
    assert count_cells(read_job(feed, population="location")) == {("ICU (East)", (1,)): 1, ("ICU (West)", (0,)): 1}


def test_several_units_under_one_cutoff():
    feed = make_message("a", make_obx("VL", "4.1", kind="NM", f6="{log}")) + make_message(
        "b", make_obx("VL", "30", kind="NM", f6="/mL")
    )
    test = {"name": "VL", "cutoff": {"positive": ">= 200"}}
    assert read_table(feed, tests=[test])["ledger"]["questions"][0]["choices"] == ["{log}", "/mL"]
    assert count_patterns(read_job(feed, tests=[test | {"unit_cutoffs": {"{log}": {"positive": "> 2.3"}}}])) == {
        "+": 1,
        "-": 1,
    }
