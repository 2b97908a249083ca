import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.spatial.distance import jensenshannon

from ldavi import information as info

GRID, DX = np.linspace(-12, 12, 4801, retstep=True)
quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)


def weights(shape=5):
    return arrays(float, shape, elements=st.integers(0, 20)).filter(np.any)


def test_known_values():
    bits = info.self_information([0.1, 0.25, 0.025], base=2)
    assert_allclose(bits, [3.321928, 2, 5.321928], atol=1e-6)
    assert info.self_information(0) == np.inf
    assert info.entropy(np.full(10, 0.1)) == pytest.approx(np.log(10))
    assert info.entropy([0.5, 0.5, 0], base=2) == pytest.approx(1)
    assert info.kl([0.5, 0.5], [1, 0]) == info.cross_entropy([0.5, 0.5], [1, 0]) == np.inf
    assert info.kl([1, 0], [0.5, 0.5], base=2) == info.js([1, 0], [0, 1], base=2) == 1


@pytest.mark.parametrize(("std", "expected"), [(1.5, 0.1277), (2, 0.3181), (3, 0.6542)])
def test_gaussian_kl_by_formula_and_on_a_grid(std, expected):
    p, q = stats.norm.pdf(GRID), stats.norm.pdf(GRID, scale=std)
    assert info.gaussian_kl(0, 1, 0, std) == pytest.approx(expected, abs=1e-4)
    assert info.kl(p, q, dx=DX) == pytest.approx(expected, abs=1e-4)
    shifted = stats.norm.pdf(GRID, 1, std)
    assert info.gaussian_kl(0, 1, 1, std) == pytest.approx(info.kl(p, shifted, dx=DX))


def test_differential_entropy_and_information():
    assert info.entropy(stats.norm.pdf(GRID, scale=0.1), dx=DX) == pytest.approx(
        stats.norm(scale=0.1).entropy()
    )
    points = np.dstack(np.meshgrid(GRID[::20], GRID[::20]))
    joint = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).pdf(points)
    assert info.mutual_information(joint, dx=20 * DX) == pytest.approx(-np.log(1 - 0.36) / 2)


@quick
@given(weights(), weights())
def test_divergences(p, q):
    assert info.kl(p, q) == pytest.approx(stats.entropy(p, q), abs=1e-12)
    assert (info.kl(p, q) < 1e-12) == np.allclose(p / p.sum(), q / q.sum())
    assert info.cross_entropy(p, q) == pytest.approx(info.entropy(p) + info.kl(p, q))
    assert 0 <= info.js(p, q) == info.js(q, p) <= np.log(2)
    assert info.js(p, q) == pytest.approx(np.nan_to_num(jensenshannon(p, q)) ** 2, abs=1e-12)


@quick
@given(weights(), weights())
def test_beta_divergence(p, q):
    assert info.l2(p, q) == pytest.approx(np.linalg.norm(p - q))
    assert info.beta_divergence(p, q, 1) == pytest.approx(info.l2(p, q) ** 2 / 2)
    literal = p * (p**0.5 - q**0.5) / 0.5 - (p**1.5 - q**1.5) / 1.5
    assert info.beta_divergence(p, q, 0.5) == pytest.approx(literal.sum(), abs=1e-9)
    for beta in 0, 1e-12:
        limit = special.kl_div(p, q + 1).sum()
        assert info.beta_divergence(p, q + 1, beta) == pytest.approx(limit, abs=1e-7)


@quick
@given(weights((3, 4)))
def test_mutual_information_is_the_mean_pmi(joint):
    seen, information = joint > 0, info.mutual_information(joint, base=2)
    mean = np.average(info.pmi(joint, base=2)[seen], weights=joint[seen])
    parts = [stats.entropy(p, base=2) for p in (joint.sum(0), joint.sum(1), joint.ravel())]
    assert_allclose([mean, parts[0] + parts[1] - parts[2]], information, atol=1e-12)
    assert (np.abs(info.npmi(joint)) <= 1 + 1e-12).all()


def test_npmi_end_points():
    assert_allclose(info.npmi([[1, 0], [0, 3]]), [[1, -1], [-1, 1]])
    assert_allclose(info.npmi(np.outer([1, 2], [3, 4])), 0, atol=1e-12)
    assert info.npmi(0.1, marginals=(0.2, 0.25)) == pytest.approx(np.log(2) / np.log(10))


@quick
@given(weights((3, 6)), weights((4, 6)))
def test_pairwise_js_equals_js(p, q):
    p, q = p + [[0.1], [1], [0.1]], q + ~q.any(1, keepdims=True)
    assert_allclose(info.pairwise_js(p, q), info.js(p[:, None], q), atol=1e-12)
    assert_allclose(info.pairwise_js(q, base=2), info.js(q[:, None], q, base=2), atol=1e-12)


def test_batches_run_along_any_axis_in_float64():
    p, q = np.random.default_rng(0).random((2, 4, 3), np.float32)
    assert info.entropy(p).dtype == np.float64
    assert_allclose(info.entropy(p, axis=0), stats.entropy(p), rtol=1e-6)
    assert_allclose(info.kl(p, q, axis=0), stats.entropy(p, q), rtol=1e-5)
    assert_allclose(info.kl(p, q[0]), [info.kl(row, q[0]) for row in p])


def test_dirichlet_closed_forms():
    a, b = np.array([2.0, 0.7, 5.0]), np.array([1.0, 3.0, 0.5])
    draws = np.random.default_rng(0).dirichlet(a, 100_000).T
    log_ratio = stats.dirichlet.logpdf(draws, a) - stats.dirichlet.logpdf(draws, b)
    assert info.dirichlet_kl(a, b) == pytest.approx(log_ratio.mean(), rel=0.01)
    assert info.dirichlet_entropy(a) == pytest.approx(stats.dirichlet(a).entropy())
    assert_allclose(info.dirichlet_expected_log(a), np.log(draws).mean(1), rtol=0.01)
    assert_allclose(
        info.dirichlet_kl([a, np.full(3, 0.1)], 0.1), [info.dirichlet_kl(a, [0.1] * 3), 0]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: info.entropy([0.5, -0.1]), "not negative, got -0.1"),
        (lambda: info.kl([1, 0], [np.nan, 1]), "q must be finite"),
        (lambda: info.js([1, np.inf], [1, 1]), "p must be finite"),
        (lambda: info.entropy([0, 0]), "sums to 0"),
        (lambda: info.entropy(0.5), "single number"),
        (lambda: info.kl([1, 1], [1]), "2 outcomes"),
        (lambda: info.self_information(1.5), "at most 1"),
        (lambda: info.entropy([1], base=1), "base"),
        (lambda: info.entropy([1], dx=0), "dx"),
        (lambda: info.beta_divergence([1], [1], -1), "beta"),
        (lambda: info.pmi([0.5, 0.5]), "two axes"),
        (lambda: info.dirichlet_kl([1, 0], 1), "posterior must be positive"),
        (lambda: info.gaussian_kl(np.nan, 1, 0, 1), "means"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
