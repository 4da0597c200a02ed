"""Runs jobs as a worker does, and parses their reports."""

import re
from html import unescape
from xml.etree import ElementTree

import orjson

from goldless.analyses.dispatch import run_analysis
from goldless.cli.results import print_result
from goldless.jobs.serialization import deserialize_draws, serialize_outcome
from goldless.presentation.stored_job import StoredJob
from goldless.progress import ignore_progress
from goldless.results.fit import FitResult
from goldless.results.serialization import load_result
from goldless.schemas.job import load_job
from goldless.web.report import Choices
from goldless.web.report.fit_context import FitContext

SVG = "{http://www.w3.org/2000/svg}"


def run_stored_job(document):
    """Return the document, the result and the draws, as they are stored."""
    job = load_job(document)
    outcome = serialize_outcome(run_analysis(job.request, ignore_progress))
    draws = deserialize_draws(orjson.loads(outcome.draw_names), outcome.chains) if outcome.draw_names else None
    return job.document, orjson.loads(outcome.result), draws


def extract_text(markup):
    markup_without_styles = re.sub(r"<style.*?</style>", "", markup, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup_without_styles)).split())


def find_section(html, anchor):
    return re.search(rf'<section id="{anchor}".*?</section>', html, re.DOTALL)[0]


def parse_table(html, title):
    """Return the cell texts of each body row of the first table with this title."""
    body = re.search(rf'<table aria-label="{re.escape(title)}">.*?<tbody>(.*?)</tbody>', html, re.DOTALL)[1]
    return [[extract_text(cell) for cell in re.findall(r"<td.*?</td>", row)] for row in body.split("</tr>")[:-1]]


def find_plots(html):
    return dict(re.findall(r'<figure id="plot-([\w-]+)".*?(<svg.*?</svg>)', html, re.DOTALL))


def parse_labels(svg):
    """Parsing also verifies that `svg` is well-formed XML."""
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def make_context(document, result, draws, choices=None):
    return FitContext(StoredJob(document), load_result(FitResult, result), draws, choices or Choices())


def capture_terminal_output(capsys, document, result):
    """Return the terminal's tables as text, with whitespace collapsed."""
    print_result(document, result, unreliable=False)
    return " ".join(capsys.readouterr().out.split())
