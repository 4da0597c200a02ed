"""The `goldless` command. Each subcommand imports its dependencies lazily, so that --help is fast."""

import click

from goldless.cli.examples import show_examples
from goldless.cli.run import run_job
from goldless.cli.serve import manage_keys, run_server, run_worker


@click.group(
    commands=[run_job, show_examples, run_server, run_worker, manage_keys],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="goldless")
def main() -> None:
    """Diagnostic test accuracy without a gold standard."""
