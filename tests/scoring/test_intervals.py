import numpy as np
import pytest
from scipy import stats

from soundscape_gen.scoring.intervals import holm, intervals, paired_differences, ratios


def means(*columns):
    values = np.stack(columns, axis=1)
    return np.stack([values, np.ones_like(values)], axis=2)


def test_the_interval_of_a_ratio_agrees_with_scipy_and_is_seeded():
    random = np.random.default_rng(0)
    events = random.integers(1, 9, 150).astype(float)
    earned = events * random.random(150)
    parts = np.stack([earned, events], axis=1)[:, None]
    expected = stats.bootstrap(
        (earned, events),
        lambda a, b, axis: a.sum(axis) / b.sum(axis),
        paired=True,
        method="percentile",
        random_state=random,
    ).confidence_interval
    assert intervals(parts, 0)[0] == pytest.approx(expected, abs=0.005)
    assert intervals(parts, 0) == intervals(parts, 0) != intervals(parts, 1)


def test_a_figure_without_a_denominator_has_no_value():
    assert ratios(np.zeros((3, 1, 2))) == intervals(np.zeros((3, 1, 2)), 0) == [None]


def test_p_agrees_with_the_exact_permutation_test():
    a, b = np.random.default_rng(1).random((2, 10))
    exact = stats.permutation_test((a + 0.2, b), lambda x, y: np.mean(x - y), permutation_type="samples")
    assert paired_differences(means(a + 0.2, b), 0)[0, 1].p == pytest.approx(exact.pvalue, abs=0.02)


def test_pairing_finds_a_small_steady_gain_and_nothing_between_equals():
    base = np.random.default_rng(2).random(40)
    found = paired_differences(means(base + 0.01, base, base), 0)
    assert found[0, 1].p < 0.001
    assert found[0, 1].ci95 == pytest.approx((0.01, 0.01))
    assert (found[1, 2].value, found[1, 2].p) == (0, 1)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_right_or_wrong_items_get_the_binomial_interval():
    right = (np.arange(4000) % 5 == 0).astype(float)
    expected = stats.binomtest(800, 4000).proportion_ci()
    assert intervals(means(right), 0)[0] == pytest.approx(expected, abs=0.0015)
    assert paired_differences(means(right, right), 0)[0, 1].ci95 == (0, 0)
