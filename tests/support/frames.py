"""The published examples as DataFrames."""

import pandas as pd

from goldless.examples import load_example

QUICK_FIT = {"model": "independence", "seed": 1, "sampler": {"backend": "numpy", "target_ess": 500}}
TUBERCULIN_TESTS = ["Mantoux", "Tine"]


def load_count_frame(example="hui-walter"):
    rows = load_example(example)["data"]
    return pd.DataFrame({"site": row["population"], **row["results"], "count": row["count"]} for row in rows)


def load_subject_frame(example="hui-walter"):
    counts = load_count_frame(example)
    return counts.loc[counts.index.repeat(counts.pop("count"))].reset_index(drop=True)
