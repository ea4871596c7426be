from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from soundscape_gen.scoring.matching import best_matching, best_total, overlaps

spans = st.lists(
    st.tuples(st.integers(0, 12), st.integers(1, 8)).map(lambda s: (s[0], s[0] + s[1])), max_size=6
)
cells = st.tuples(st.integers(0, 3), st.integers(0, 3))


@given(spans, spans.map(sorted))
def test_overlaps_equal_counting_whole_seconds(first, second):
    expected = [
        (i, j, len(a & b) / len(a | b))
        for i, a in enumerate({*range(*span)} for span in first)
        for j, b in enumerate({*range(*span)} for span in second)
        if a & b
    ]
    assert overlaps(first, second) == expected


@given(st.dictionaries(cells, st.floats(0.01, 1)))
def test_the_matching_equals_brute_force(weights):
    chosen = best_matching(weights)
    best = max(sum(weights.get(pair, 0) for pair in enumerate(order)) for order in permutations(range(4)))
    assert len(set(chosen.values())) == len(chosen)
    assert sum(weights[pair] for pair in chosen.items()) == pytest.approx(best)


@pytest.mark.parametrize("density", [0.05, 0.1, 0.2, 1])
def test_larger_matchings_sparse_or_dense_equal_scipys(density):
    random = np.random.default_rng(0)
    for _ in range(20):
        matrix = random.random((12, 15)) * (random.random((12, 15)) < density)
        chosen = best_matching({pair: weight for pair, weight in np.ndenumerate(matrix) if weight})
        assert len(set(chosen.values())) == len(chosen)
        best = matrix[linear_sum_assignment(matrix, maximize=True)].sum()
        assert sum(matrix[pair] for pair in chosen.items()) == pytest.approx(best)


def test_relabelling_is_one_to_one():
    assert best_total(Counter(zip("aabb", "yyxx", strict=True))) == 4
    assert best_total(Counter(zip("aaab", "xxxx", strict=True))) == 3
    assert best_total(Counter(zip("aaaa", "wxyz", strict=True))) == 1
