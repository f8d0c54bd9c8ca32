import math

import numpy as np
import pytest
from scipy import special, stats

from perfdb.stats import distributions

FREEDOMS = np.array([0.2, 0.7, 1, 2, 3.3, 10, 57.5, 400, 20_000])[:, None]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (distributions.log_gamma, special.gammaln),
        (distributions.digamma, special.digamma),
        (distributions.trigamma, lambda x: special.polygamma(1, x)),
    ],
)
def test_the_gamma_family_agrees_with_scipy(ours, theirs):
    x = np.geomspace(1e-3, 1e6, 200)
    assert ours(x) == pytest.approx(theirs(x), rel=1e-10, abs=1e-11)


def test_trigamma_is_inverted():
    for x in (0.01, 0.5, 4, 900):
        assert distributions.inverse_trigamma(float(special.polygamma(1, x))) == pytest.approx(x, rel=1e-8)
    assert distributions.inverse_trigamma(-0.1) == math.inf


def test_the_t_tail_agrees_with_scipy_far_out():
    t = np.array([0, 1e-6, -0.3, 1, 1.7, 2.5, -4, 9, 30])
    assert distributions.t_tail(t, FREEDOMS) == pytest.approx(2 * stats.t.sf(abs(t), FREEDOMS), rel=1e-8, abs=0)
    assert distributions.t_tail(math.inf, 5) == 0


def test_the_t_quantile_agrees_with_scipy():
    tail = np.array([0.9, 0.5, 0.05, 1e-3, 1e-7])
    assert distributions.t_quantile(tail, FREEDOMS) == pytest.approx(stats.t.isf(tail / 2, FREEDOMS), rel=1e-6)


def test_the_f_tail_agrees_with_scipy():
    ratio, above, below = np.meshgrid([0, 0.3, 1, 5, 400], [1.0, 4, 19], [1.0, 7, 60])
    assert distributions.f_tail(ratio, above, below) == pytest.approx(stats.f.sf(ratio, above, below), rel=1e-8)
