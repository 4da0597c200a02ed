from goldless.randomness import make_rng


def test_streams_repeat_and_differ_by_seed_name_and_index():
    keys = [(1, "chain"), (2, "chain"), (1, "checks"), (1, "chain", 0), (1, "chain", 1), (1, "chain", 0, 0)]
    values = [make_rng(*key).random() for key in keys]
    assert values == [make_rng(*key).random() for key in keys]
    assert len(set(values)) == len(keys)
