"""The report and plot endpoints. The rendering code is imported on first use, to keep startup fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import orjson
from flask import Response, jsonify
from flask_smorest import Blueprint

from goldless.analyses.reference_bias import compute_reference_bias
from goldless.api.bodies import load_query, read_json_body
from goldless.api.context import get_engine, get_owned_job, load_finished_job, make_job_not_found_problem
from goldless.api.job_schemas import NoQuerySchema, make_boolean_parameter
from goldless.api.problems import Problem, make_parameter_problem
from goldless.api.reference_bias import REFERENCE_BIAS_BODY
from goldless.schemas.base import Name, StrictSchema
from goldless.schemas.requests.reference_bias import load_reference_bias

blueprint = Blueprint("reports", __name__, url_prefix="/v1", description="HTML reports and SVG plots.")

_HTML, _SVG = "text/html", "image/svg+xml"
_TEXT = {"type": "string"}
_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class ReportQuerySchema(StrictSchema):
    reference = Name(
        "The test to treat as a perfect reference, for comparison with the estimates. "
        "By default one whose specificity is fixed at 1, and otherwise the most accurate."
    )
    test = Name("The test to evaluate against composites of the others. By default, the most accurate non-reference.")
    pattern = Name(
        "The pattern of the predictive histogram, a character for each test: 1, 0, or . for missing. "
        "By default all positive, or the most frequent if that was not observed."
    )
    population = Name("The population of the predictive histogram. By default, all combined.")
    unreliable = make_boolean_parameter(
        "Show the estimates of an unusable result too, marked as such.", load_default=False
    )


_QUERY = ReportQuerySchema()
_PARAMETERS = [{"in": "query", "schema": ReportQuerySchema}]


def _make_inline_response(content: str, mimetype: str, filename: str) -> Response:
    headers = {
        "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
        "Content-Disposition": f'inline; filename="{filename}"',
    }
    return Response(content, mimetype=mimetype, headers=headers)


@contextmanager
def _convert_report_errors() -> Iterator[None]:
    from goldless.web.report import ChoiceError, NoSuchPlotError, WithheldError

    try:
        yield
    except ChoiceError as error:
        raise make_parameter_problem(error.choice, str(error)) from None
    except NoSuchPlotError as error:
        raise Problem(404, str(error)) from None
    except WithheldError as error:
        raise Problem(409, f"{error} To inspect it, add ?unreliable=true.") from None


@blueprint.route("/jobs/<id>/report", methods=["GET"])
@blueprint.doc(operationId="getReport", parameters=_PARAMETERS)
@blueprint.response(200, _TEXT, content_type=_HTML)
def get_report(id: str) -> Response:
    """Get the report: one self-contained HTML file

    All parameters except `unreliable` apply to a fit, or the best model of a comparison.
    """
    from goldless.web.report import Choices, render_report

    choices, job = Choices(**load_query(_QUERY)), load_finished_job(id)
    finished_on = datetime.fromtimestamp(job.record.finished_at or job.record.created_at, UTC).date()
    with _convert_report_errors():
        report = render_report(
            job.document, job.result, job.load_draws(), choices, job_id=job.record.id, finished_on=finished_on
        )
    return _make_inline_response(report, _HTML, f"report-{job.record.id}.html")


@blueprint.route("/jobs/<id>/request", methods=["GET"])
@blueprint.doc(operationId="getRequest")
@blueprint.response(200, {"type": "object"})
def get_request(id: str) -> Response:
    """Get a job's document, in any status, with aggregated counts and an explicit seed

    Submitting it again repeats the run. Its `webhook` is omitted, because the URL may contain a secret.
    """
    load_query(NoQuerySchema())
    if (document := get_engine().store.get_document(get_owned_job(id).id)) is None:
        raise make_job_not_found_problem()
    return jsonify({key: value for key, value in orjson.loads(document).items() if key != "webhook"})


@blueprint.route("/jobs/<id>/plots/<name>.svg", methods=["GET"])
@blueprint.doc(operationId="getPlot", parameters=_PARAMETERS)
@blueprint.response(200, _TEXT, content_type=_SVG)
def get_plot(id: str, name: str) -> Response:
    """Get one of the report's plots

    A fit has `accuracy`, `prevalence`, `disease-probability`, `reference-bias`, `agreement`, `prior-posterior`,
    `observed-predicted`, `predictive-histogram`, `residuals`, `traces` and `autocorrelation`. An averaged fit adds
    `accuracy-under-independence`, a comparison adds `ranking` and `accuracy-by-model`, and a plan has `interval-width`.
    Graded tests add `roc` and `histogram-N`, covariates `odds-ratios` and `effect-N`, accuracy by population `forest-N`
    and `summary-roc-N`, and freedom from disease `freedom`. For another name, the 404 lists the valid ones.
    """
    from goldless.web.report import Choices, render_plot

    choices, job = Choices(**load_query(_QUERY)), load_finished_job(id)
    with _convert_report_errors():
        plot = render_plot(job.document, job.result, job.load_draws(), name, choices)
    return _make_inline_response(plot, _SVG, f"{name}.svg")


@blueprint.route("/reference-bias/report", methods=["POST"])
@blueprint.doc(operationId="reportReferenceBias", requestBody=REFERENCE_BIAS_BODY)
@blueprint.response(200, _TEXT, content_type=_HTML)
def report_reference_bias() -> Response:
    """Get the report of the bias of a reference: one self-contained HTML file"""
    from goldless.web.report import render_bias_report

    load_query(NoQuerySchema())
    answer = compute_reference_bias(load_reference_bias(read_json_body()))
    return _make_inline_response(render_bias_report(answer, datetime.now(UTC).date()), _HTML, "reference-bias.html")


@blueprint.route("/reference-bias/plot.svg", methods=["POST"])
@blueprint.doc(operationId="plotReferenceBias", requestBody=REFERENCE_BIAS_BODY)
@blueprint.response(200, _TEXT, content_type=_SVG)
def plot_reference_bias() -> Response:
    """Plot the bias of a composite reference against the number of its components"""
    from goldless.web.report.assumed_bias import build_assumed_bias_plot

    load_query(NoQuerySchema())
    plot = build_assumed_bias_plot(compute_reference_bias(load_reference_bias(read_json_body())))
    return _make_inline_response(plot.render_svg(), _SVG, f"{plot.name}.svg")
