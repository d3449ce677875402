from collections import Counter

import pytest

from tests.long.fuzz import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_a_short_seeded_run_of_each_fuzzer(target):
    outcomes = Counter(outcome for _, outcome, _ in fuzz(target, range(400)))
    assert set(outcomes) <= {"read", "refused"}
    assert outcomes["read"] > 20
