"""Simulated studies, as rows that a test then alters in one way."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tests.support.lab_files import count_cells, write_csv

TESTS = ["PCR", "ELISA", "culture"]
HERDS = ("Alder", "Birch")
WORDS = ("neg", "pos")


class Subject(NamedTuple):
    id: str
    herd: str
    results: tuple
    is_infected: bool

    def spell(self, words=WORDS):
        return [words[result] for result in self.results]


def simulate_subjects(size=160, seed=0, herds=HERDS, prevalences=(0.2, 0.5), test_count=3):
    """Return `size` subjects in order of herd. Sensitivities are 0.75 to 0.9, and specificities 0.92 to 0.98."""
    rng = np.random.default_rng(seed)
    herd_codes = np.arange(size) * len(herds) // size
    is_infected = rng.random(size) < np.resize(prevalences, len(herds))[herd_codes]
    rates = np.where(is_infected[:, None], rng.uniform(0.75, 0.9, test_count), rng.uniform(0.02, 0.08, test_count))
    results = (rng.random(rates.shape) < rates).astype(int).tolist()
    return [
        Subject(f"K{index:04}", herds[code], tuple(row), bool(state))
        for index, (code, row, state) in enumerate(zip(herd_codes, results, is_infected, strict=True))
    ]


def shuffle(items, seed=0):
    return [items[index] for index in np.random.default_rng(seed).permutation(len(items))]


def make_rows(subjects, words=WORDS, headings=("id", "herd"), **extra_columns):
    """Return a wide table. Each extra column is a function of a subject and a random generator."""
    rng = np.random.default_rng(1_000)
    rows = [
        [subject.id, subject.herd, *subject.spell(words), *(make(subject, rng) for make in extra_columns.values())]
        for subject in subjects
    ]
    return [[*headings, *TESTS, *extra_columns], *rows]


def write_study(subjects, *extra_rows, **options):
    return write_csv([*make_rows(subjects, **options), *extra_rows])


def assert_counts(table, subjects, *, pooled=False):
    expected = Counter(("all" if pooled else subject.herd, subject.results) for subject in subjects)
    assert count_cells(table) == expected
