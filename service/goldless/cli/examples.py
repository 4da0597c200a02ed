"""`goldless examples`."""

import json

import click

from goldless.examples import describe_example, list_examples, load_example


@click.command("examples", short_help="List the example jobs, or print one.")
@click.argument("name", type=click.Choice(list_examples()), required=False, metavar="[NAME]")
def show_examples(name: str | None) -> None:
    """List the example jobs, or print one: goldless examples hui-walter | goldless run -"""
    if name:
        click.echo(json.dumps(load_example(name), indent=2))
        return
    for example in map(describe_example, list_examples()):
        click.echo(f"{example.name:<14}{example.title} ({example.citation})")
