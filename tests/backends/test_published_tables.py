import pytest

from benchmarks.published import PUBLISHED_ANALYSES, compare_medians
from goldless.backends import list_backends


@pytest.mark.parametrize("backend", list_backends())
@pytest.mark.parametrize("source", PUBLISHED_ANALYSES)
def test_medians_match_the_published_ones(source, backend):
    expected, actual = zip(*compare_medians(PUBLISHED_ANALYSES[source], backend).values(), strict=True)
    assert actual == pytest.approx(expected, abs=PUBLISHED_ANALYSES[source].tolerance)
