"""Reports of stored jobs, including those that the first release wrote."""

import json
import sqlite3
from contextlib import closing

import pytest
from marshmallow import Schema, ValidationError

from goldless import limits
from goldless.jobs.serialization import deserialize_draws
from goldless.presentation.stored_job import StoredJob
from goldless.schemas.job import load_job
from goldless.web.report import Choices, render_report
from tests.support.formats import FIXTURE_DIRECTORY
from tests.support.reports import extract_text, find_plots, find_section, make_context, parse_table

RELEASED_RESPONSES = json.loads((FIXTURE_DIRECTORY / "1.json").read_text())


def read_released_job(name):
    """Return the document, the result and the draws."""
    with closing(sqlite3.connect(f"{(FIXTURE_DIRECTORY / '1.sqlite').as_uri()}?immutable=1", uri=True)) as database:
        job_id = [RELEASED_RESPONSES[name]["state"]["id"]]
        [(document,)] = database.execute("SELECT json FROM documents WHERE job_id = ?", job_id)
        [(result, names)] = database.execute("SELECT json, draw_names FROM results WHERE job_id = ?", job_id)
        chains = [npy for (npy,) in database.execute("SELECT npy FROM draws WHERE job_id = ? ORDER BY chain", job_id)]
    return json.loads(document), json.loads(result), deserialize_draws(json.loads(names), chains) if chains else None


@pytest.mark.parametrize("name", RELEASED_RESPONSES)
def test_released_job_renders_every_plot_without_validation(name, monkeypatch):
    def reject(*args, **kwargs):
        raise ValidationError("A later release rejects this job.")

    monkeypatch.setattr(Schema, "load", reject)
    html = render_report(*read_released_job(name), Choices(unreliable=True))
    assert list(find_plots(html)) == RELEASED_RESPONSES[name]["plots"]


def test_lower_limit_does_not_change_a_stored_report(monkeypatch):
    document, result, draws = read_released_job("pooled")
    expected = render_report(document, result, draws)
    monkeypatch.setattr(limits, "MAX_SUBJECTS", 100)
    monkeypatch.setattr(limits, "MAX_POPULATIONS", 2)
    with pytest.raises(ValidationError):
        load_job(document)
    assert render_report(document, result, draws) == expected


def test_stored_dataset_equals_the_validated_one():
    document, _, _ = read_released_job("file")
    assert StoredJob(document).dataset.to_rows() == load_job(document).request.study.dataset.to_rows()


@pytest.mark.parametrize("name", ["auto_dependence", "fixed_effect", "random_effect", "pooled"])
def test_every_parameter_is_matched_with_its_own_summary_and_draws(name):
    document, result, draws = read_released_job(name)
    reordered = type(draws)(draws.names[::-1], draws.values[::-1])
    context = make_context(document, result, reordered)
    means = [context.summaries[row].mean for row in range(len(draws.names))]
    assert context.theta.mean(axis=1) == pytest.approx(means, abs=1e-4)


def test_released_auto_result_shows_its_search():
    document, result, draws = read_released_job("auto_dependence")
    html = render_report(document, result, draws)
    rows = parse_table(html, "Models that were sampled")
    candidates = result["selection"]["candidates"]
    assert [(row[0], row[1] == "Chosen") for row in rows] == [(each["name"], each["chosen"]) for each in candidates]
    methods = extract_text(find_section(html, "methods"))
    assert "chosen from the data" in methods
    assert "averaged" not in extract_text(html).lower()


def test_released_ledger_without_summary_is_described_from_its_counts():
    html = render_report(*read_released_job("file"))
    assert "a file of 1,878 records, none of which was left out" in extract_text(find_section(html, "data"))
