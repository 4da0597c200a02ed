from benchmarks.interfaces.cases import SCALING_PAIRS, list_cases


def test_every_scaling_pair_names_cases_that_exist():
    names = {case.name for case in list_cases()}
    assert {f"numpy: {name}" for pair in SCALING_PAIRS.values() for name in pair} <= names
