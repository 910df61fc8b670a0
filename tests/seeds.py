import pytest


def seeds(count, quick):
    """So many seeds, of which all but the first `quick` are marked slow."""
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, count))]
