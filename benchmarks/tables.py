"""Benchmarks print Markdown, so that their output can be pasted into the documentation."""

from collections.abc import Iterable, Sequence


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Flush after each row, because `rows` may be a slow generator."""
    print(f"\n| {' | '.join(header)} |\n{'| --- ' * len(header)}|")
    for cells in rows:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
