from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from goldless.formatting import isolate_direction
from goldless.web.plots.canvas import PRIMARY, Canvas
from goldless.web.plots.curves import plot_interval_widths
from goldless.web.plots.intervals import plot_intervals
from goldless.web.plots.labels import (
    estimate_text_width,
    truncate_labels,
    truncate_text,
)
from goldless.web.plots.matrices import plot_agreement
from goldless.web.plots.posteriors import compute_autocorrelation
from goldless.web.plots.scales import choose_ticks
from tests.support.reports import SVG, parse_labels

deterministic = settings(derandomize=True, deadline=None, max_examples=60)
names = st.text(
    st.characters(exclude_categories=("Cc", "Cs"), exclude_characters="\ufffe\uffff"), min_size=1, max_size=30
)


def parse_coordinates(svg):
    """Return the coordinates of the labels and of the markers."""
    root = ElementTree.fromstring(svg)
    labels = {text.text: (float(text.get("x")), float(text.get("y"))) for text in root.iter(f"{SVG}text")}
    return labels, [(float(use.get("x")), float(use.get("y"))) for use in root.iter(f"{SVG}use")]


@deterministic
@given(names | st.sampled_from(["$x$", r"\$ \alpha", "_a", "<b>", "--> ]]>", '<g id="x"', "font-family: y;", "検査"]))
def test_any_name_is_rendered_verbatim(name):
    assume(isolate_direction(name) == name)
    canvas = Canvas(40)
    canvas.draw_text(0, 20, name)
    svg = canvas.render_svg("plot", name)
    assert parse_labels(svg) == [name]
    assert ElementTree.fromstring(svg).find(f"{SVG}title").text == name


def test_invalid_xml_characters_are_replaced():
    canvas = Canvas(40)
    canvas.draw_text(0, 20, "a\uffff")
    assert parse_labels(canvas.render_svg("plot", "\ufffe")) == ["a\ufffd"]


@deterministic
@given(names, st.floats(40, 200))
def test_truncated_text_fits_and_keeps_both_ends(name, max_width):
    truncated = truncate_text(name, max_width)
    assert estimate_text_width(truncated) <= max_width
    assert (truncated[0], truncated[-1]) == (name[0], name[-1])
    assert (truncated == name) == (estimate_text_width(name) <= max_width)


@deterministic
@given(st.lists(st.floats(0, 1) | st.just(np.nan), max_size=4))
def test_proportion_ticks_span_the_values_within_0_and_1(values):
    ticks = choose_ticks(values)
    assert 0 <= ticks[0] < ticks[-1] <= 1
    assert len(ticks) <= 8
    assert all(ticks[0] - 1e-9 <= value <= ticks[-1] + 1e-9 for value in values if not np.isnan(value))


def test_marker_is_aligned_with_its_row_label_and_tick():
    intervals = np.array([[0.2, 0.1, 0.3], [np.nan] * 3, [0.7, 0.5, 1.0]])
    svg = plot_intervals(["A", "B", "C"], {"Sensitivity": [intervals]}, [("model", PRIMARY)]).render_svg("plot", "")
    labels, (first, third, _in_legend) = parse_coordinates(svg)
    assert (first[0], third[0]) == pytest.approx((labels["20%"][0], labels["70%"][0]), abs=0.1)
    assert (first[1], third[1]) == pytest.approx((labels["A"][1], labels["C"][1]), abs=5)


def test_agreement_is_above_the_diagonal_and_kappa_below_it():
    overall, kappa = np.array([[np.nan, 0.9], [0.9, np.nan]]), np.array([[np.nan, 0.42], [0.42, np.nan]])
    labels, _ = parse_coordinates(plot_agreement(["A", "B"], overall, kappa).render_svg("plot", ""))
    assert labels["90%"][0] > labels["0.42"][0]
    assert labels["90%"][1] < labels["0.42"][1]


def test_only_the_widest_of_many_lines_are_labelled():
    lines = {f"herd {number}": np.array([0.3, 0.2]) * (1 + number / 50) for number in range(50)}
    labels = parse_labels(plot_interval_widths([100, 400], {"Prevalence": lines}, None).render_svg("plot", ""))
    assert [label for label in labels if "herd" in label] == ["herd 49", "herd 48", "herd 47"]
    assert "47 narrower, in grey" in labels


def test_autocorrelation_matches_an_ar1_process_and_is_high_for_unmixed_chains():
    noise = np.random.default_rng(1).normal(size=(1, 4, 20_000))
    assert compute_autocorrelation(lfilter([1], [1, -0.7], noise), 3)[0] == pytest.approx(0.7 ** np.arange(4), abs=0.02)
    assert compute_autocorrelation(noise + 10 * np.arange(4)[:, None], 3).min() > 0.95


@deterministic
@given(st.lists(st.text("ab ", max_size=6), min_size=1, max_size=12, unique=True), st.floats(60, 200))
def test_distinct_names_keep_distinct_labels(infixes, max_width):
    labels = truncate_labels([f"{'x' * 40}{infix}{'y' * 40}" for infix in infixes], max_width)
    assert len(set(labels)) == len(infixes)
    assert max(map(estimate_text_width, labels)) <= max_width


def test_names_that_differ_in_the_middle_show_the_difference():
    tests = [f"Enzyme-linked immunosorbent assay {kit} on serum from the first visit" for kit in ("IgM", "IgG")]
    canvas = plot_intervals(tests, {"Sensitivity": [np.full((2, 3), 0.5)]}, [("model", PRIMARY)])
    first, second = parse_labels(canvas.render_svg("plot", ""))[:2]
    assert ("IgM" in first, "IgG" in second) == (True, True)
