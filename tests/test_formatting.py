from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldless.formatting import (
    format_count,
    format_estimate_parts,
    format_list,
    format_p_clause,
    format_percent,
    format_proportion,
)

DASH = "\N{EN DASH}"


@pytest.mark.parametrize(
    ("items", "options", "expected"),
    [
        ("", {}, ""),
        ("a", {}, "a"),
        ("abc", {"conjunction": "or"}, "a, b or c"),
        ("abc", {"limit": 3}, "a, b and c"),
        ("abcd", {"limit": 3}, "a, b and 2 more"),
        ("abcdefgh", {"limit": None}, "a, b, c, d, e, f, g and h"),
        ("ab", {"total": 1202}, "a, b and 1,200 more"),
    ],
)
def test_list_format(items, options, expected):
    assert format_list(list(items), **options) == expected


def test_count_agrees_with_its_noun():
    assert [format_count(1, "test"), format_count(1200, "test")] == ["1 test", "1,200 tests"]
    assert format_count(0, "study", "studies") == "0 studies"


@given(st.floats(0, 1, exclude_min=True, exclude_max=True), st.integers(0, 5))
def test_proportion_is_never_rounded_to_certainty(value, decimals):
    assert format_percent(value, decimals) not in (f"{0:.{decimals}f}%", f"{100:.{decimals}f}%")
    assert format_proportion(value) not in ("0.000", "1.000")


@pytest.mark.parametrize(("value", "expected"), [(0, "p < 0.001"), (0.0424, "p = 0.042"), (1, "p > 0.999")])
def test_p_value_is_bounded(value, expected):
    assert format_p_clause(value) == expected


@pytest.mark.parametrize(
    ("estimate", "scale", "expected"),
    [
        ((0.9534, 0.9211, 0.9802), 1, f"0.953 (0.921{DASH}0.980)"),
        ((0.9534, 0.9211, 0.9802), 100, f"95.3 (92.1{DASH}98.0)"),
        ((0.99, 0.94, 0.99999), 100, "99.0 (94.0 to >99.9)"),
        ((0.50012, 0.5, 0.5003), 100, f"50.012 (50.000{DASH}50.030)"),
        ((0.1, -0.2, 0.3), 1, "0.100 (-0.200 to 0.300)"),
        ((0.25, None, None), 1, "0.250"),
        ((0.25, nan, nan), 1, "0.250"),
        ((nan, nan, nan), 1, DASH),
        ((0.25, 0.25, 0.25 + 1e-16), 100, "25"),
        ((1 - 1e-9, 1 - 2e-9, 1 - 1e-10), 100, ">99.999"),
    ],
)
def test_estimate_has_the_decimals_that_its_interval_needs(estimate, scale, expected):
    assert " ".join(format_estimate_parts(*estimate, scale=scale)).strip() == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Göttingen", "Göttingen"),
        ("PCR\u202e", "PCR\\u202e"),
        ("\u05d0\u05d1", "\u2068\u05d0\u05d1\u2069"),
        ("\u2069\u05d0", "\u2068\\u2069\u05d0\u2069"),
    ],
)
def test_a_name_cannot_reorder_the_text_beside_it(name, expected):
    assert format_list([name, "B"]) == f"{expected} and B"
    assert format_list([format_list([name, "B"])]) == f"{expected} and B"
