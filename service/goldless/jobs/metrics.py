"""Prometheus metrics, aggregated over the processes of one `goldless serve` or `goldless worker`.

PROMETHEUS_MULTIPROC_DIR must be set before this is imported. Every label takes its values from a closed set.
"""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from goldless.jobs.database import DATABASE_ERRORS, Database
from goldless.jobs.record import QUEUE_NAMES, JobRecord
from goldless.jobs.serialization import SerializedOutcome
from goldless.jobs.store import JobStore

_DURATION_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600)
_SAMPLER_LABELS = ("model", "backend")

JOBS = Counter("goldless_jobs", "Finished jobs.", ("analysis", *_SAMPLER_LABELS, "status"))
VERDICTS = Counter("goldless_verdicts", "Results, by whether they may be used.", ("analysis", "usable"))
FINDINGS = Counter("goldless_findings", "Findings in results.", ("code", "severity"))
DRAWS = Counter("goldless_draws", "Posterior draws kept.", _SAMPLER_LABELS)
EFFECTIVE_DRAWS = Counter(
    "goldless_effective_draws", "The smallest effective sample size of each fit.", _SAMPLER_LABELS
)
SAMPLING_SECONDS = Counter("goldless_sampling_seconds", "Time spent sampling.", _SAMPLER_LABELS)
DIVERGENCES = Counter("goldless_divergences", "Divergent transitions.", _SAMPLER_LABELS)
RETRIES = Counter("goldless_job_retries", "Attempts at a job after its first.")
WEBHOOKS = Counter("goldless_webhooks", "Attempts to deliver a webhook.", ("outcome",))
QUEUE_WAIT = Histogram(
    "goldless_queue_wait_seconds", "From submission to first attempt.", ("lane",), buckets=_DURATION_BUCKETS
)
JOB_SECONDS = Histogram(
    "goldless_job_seconds", "Duration of a job's last attempt.", ("analysis",), buckets=_DURATION_BUCKETS
)
HTTP_REQUESTS = Counter("goldless_http_requests", "HTTP requests.", ("method", "route", "status"))
HTTP_SECONDS = Histogram(
    "goldless_http_request_seconds",
    "Response time, including long polls.",
    ("method", "route"),
    buckets=_DURATION_BUCKETS,
)


def record_job_started(job: JobRecord) -> None:
    if job.attempt > 1:
        RETRIES.inc()
    elif job.started_at:
        QUEUE_WAIT.labels(job.queue_name).observe(job.started_at - job.created_at)


def record_job_finished(job: JobRecord) -> None:
    JOBS.labels(job.analysis, job.model, job.backend, job.status).inc()
    if job.started_at and job.finished_at:
        JOB_SECONDS.labels(job.analysis).observe(job.finished_at - job.started_at)


def record_outcome(job: JobRecord, outcome: SerializedOutcome) -> None:
    VERDICTS.labels(job.analysis, str(outcome.usable).lower()).inc()
    for code, severity in outcome.findings:
        FINDINGS.labels(code, severity).inc()
    for usage in outcome.usage:
        DRAWS.labels(usage.model, usage.backend).inc(usage.draws)
        # The ESS of a constant chain is NaN, and one NaN would make the counter NaN permanently.
        EFFECTIVE_DRAWS.labels(usage.model, usage.backend).inc(max(0.0, usage.effective_draws))
        SAMPLING_SECONDS.labels(usage.model, usage.backend).inc(usage.seconds)
        DIVERGENCES.labels(usage.model, usage.backend).inc(usage.divergences)


class _BacklogCollector(Collector):
    """Reads the job table at each scrape, so every process reports the same values."""

    def __init__(self, database: Database, is_api: bool) -> None:
        self._database, self._is_api = database, is_api

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if self._is_api:
            yield GaugeMetricFamily("goldless_api_up", "1 on an instance that serves the API.", value=1)
        try:
            entries = self._database.run_probe(JobStore(self._database).get_backlog)
            backlog = {(entry.status, entry.queue_name): entry for entry in entries}
        except DATABASE_ERRORS:
            backlog = None
        yield GaugeMetricFamily("goldless_database_up", "1 if the job table can be read.", value=backlog is not None)
        if backlog is None:
            return
        depth = GaugeMetricFamily("goldless_queue_depth", "Queued jobs.", labels=["lane"])
        oldest = GaugeMetricFamily("goldless_queue_oldest_seconds", "Age of the oldest queued job.", labels=["lane"])
        running = GaugeMetricFamily("goldless_jobs_running", "Running jobs.", labels=["lane"])
        for queue_name in QUEUE_NAMES:
            queued, started = backlog.get(("queued", queue_name)), backlog.get(("running", queue_name))
            depth.add_metric([queue_name], queued.job_count if queued else 0)
            oldest.add_metric([queue_name], queued.oldest_seconds if queued else 0)
            running.add_metric([queue_name], started.job_count if started else 0)
        yield from (depth, oldest, running)


def create_registry(database: Database, *, is_api: bool) -> CollectorRegistry:
    collectors = CollectorRegistry()
    MultiProcessCollector(collectors)  # type: ignore[no-untyped-call]
    collectors.register(_BacklogCollector(database, is_api))
    return collectors
