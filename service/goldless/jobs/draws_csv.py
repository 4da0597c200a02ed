"""Streams posterior draws as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import orjson

from goldless.jobs.serialization import deserialize_chain

INDEX_COLUMNS = {"plain": ("chain", "draw"), "posterior": (".chain", ".iteration", ".draw")}
"""By format. R's posterior package counts `.iteration` within a chain, and `.draw` across the chains."""

_VALUES_PER_CHUNK = 100_000


def stream_draws_csv(names: Sequence[str], chains: Iterable[bytes], draws_format: str = "plain") -> Iterator[bytes]:
    # Every name starts with its kind, as in sensitivity[...], so a spreadsheet cannot parse it as a formula.
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([*INDEX_COLUMNS[draws_format], *names])
    yield header.getvalue().encode()
    rows_per_chunk, previous_count = max(1, _VALUES_PER_CHUNK // len(names)), 0
    for chain, values in enumerate(map(deserialize_chain, chains), 1):
        for start in range(0, len(values), rows_per_chunk):
            # orjson writes the shortest representation that round-trips, many times faster than str().
            text = orjson.dumps(values[start : start + rows_per_chunk], option=orjson.OPT_SERIALIZE_NUMPY)
            lines = enumerate(text[2:-2].split(b"],["), start + 1)
            if draws_format == "posterior":
                yield b"".join(b"%d,%d,%d,%s\n" % (chain, draw, previous_count + draw, line) for draw, line in lines)
            else:
                yield b"".join(b"%d,%d,%s\n" % (chain, draw, line) for draw, line in lines)
        previous_count += len(values)
