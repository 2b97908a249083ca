"""Entropies and divergences, in float64, along an axis of batched input.

Logarithmic quantities are in nats unless `base` says otherwise (`base=2` gives bits).
0 log 0 is 0. Negative, NaN or infinite input raises `ValueError`.

Input that does not sum to 1:

- Distributions and joint tables are divided by their sum, so counts can be passed as they are.
  One that sums to 0 is an error.
- With `dx`, the input is a density on a grid of that spacing and is used as given. A grid cuts
  off the tails, and rescaling would move their mass into the part that is kept.
- `l2` and `beta_divergence` are defined for any non-negative measures, and never rescale.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import digamma, gammaln, rel_entr, xlogy

Values = NDArray[np.float64] | np.float64
Number = int | float
Numbers = ArrayLike | Number
Marginals = tuple[Numbers, Numbers]

_TINY = np.finfo(np.float64).tiny


def self_information(p: Numbers, base: Number | None = None) -> Values:
    """I(p) = -log p for each probability; infinite at p = 0."""
    return (0.0 - _log(_probabilities(p, "p"))) / _unit(base)


def entropy(
    p: Numbers, base: Number | None = None, *, axis: int = -1, dx: Number | None = None
) -> Values:
    """H(p) = -Σ p log p. With `dx` it is the differential entropy, which can be negative."""
    p = _distribution(p, "p", axis, dx)
    return (0.0 - _integrate(_xlogx(p), axis, dx)) / _unit(base)


def cross_entropy(
    p: Numbers,
    q: Numbers,
    base: Number | None = None,
    *,
    axis: int = -1,
    dx: Number | None = None,
) -> Values:
    """H(p, q) = -Σ p log q = H(p) + KL(p ‖ q); infinite where q = 0 < p."""
    p, q = _distributions(p, q, axis, dx)
    return (0.0 - _integrate(xlogy(p, q), axis, dx)) / _unit(base)


def kl(
    p: Numbers,
    q: Numbers,
    base: Number | None = None,
    *,
    axis: int = -1,
    dx: Number | None = None,
) -> Values:
    """KL(p ‖ q) = Σ p log(p / q); infinite where q = 0 < p."""
    p, q = _distributions(p, q, axis, dx)
    divergence = _integrate(rel_entr(p, q), axis, dx)
    # Between distributions only rounding can give a negative sum; a cut-off density really can.
    return (np.maximum(divergence, 0.0) if dx is None else divergence) / _unit(base)


def js(
    p: Numbers,
    q: Numbers,
    base: Number | None = None,
    *,
    axis: int = -1,
    dx: Number | None = None,
) -> Values:
    """Jensen-Shannon divergence ½ KL(p ‖ m) + ½ KL(q ‖ m), m = (p + q) / 2; from 0 to log 2."""
    p, q = _distributions(p, q, axis, dx)
    terms = (_xlogx(p) + _xlogx(q)) / 2 - _xlogx((p + q) / 2)
    most = np.log(2) if dx is None else np.inf
    return np.clip(_integrate(terms, axis, dx), 0.0, most) / _unit(base)


def pairwise_js(
    p: Numbers, q: Numbers | None = None, base: Number | None = None
) -> NDArray[np.float64]:
    """`js` between every row of p and every row of q (or of p itself), as a matrix.

    Most entries of a smoothed topic equal its smallest one. Columns where both rows sit on their
    floors are counted instead of visited, which changes the cost and not the result.
    """
    first, second = _distributions(p, p if q is None else q, -1, None, broadcast=False)
    if first.ndim != 2 or second.ndim != 2:
        raise ValueError(f"expected matrices, got shapes {first.shape} and {second.shape}")
    forward, shared = _raised_terms(first, second)
    backward = forward if q is None else _raised_terms(second, first)[0]
    floors = first.min(1)[:, None] + second.min(1)
    total = forward + backward.T + shared * _xlogx(floors)
    divergence = np.log(2) - (total + (entropy(first[:, None]) + entropy(second))) / 2
    if q is None:
        np.fill_diagonal(divergence, 0.0)
    return np.clip(divergence, 0.0, np.log(2)) / _unit(base)


def l2(p: Numbers, q: Numbers, *, axis: int = -1, dx: Number | None = None) -> Values:
    """The Euclidean distance √Σ (p - q)²."""
    p, q = _measures(p, q, axis)
    return np.sqrt(_integrate((p - q) ** 2, axis, dx))


def beta_divergence(
    p: Numbers, q: Numbers, beta: Number, *, axis: int = -1, dx: Number | None = None
) -> Values:
    """The density power divergence Σ [p (p^β - q^β) / β - (p^(β+1) - q^(β+1)) / (β + 1)], β ≥ 0.

    At β = 0 it is its limit, the generalised KL Σ [p log(p / q) - p + q] in nats. At β = 1 it is
    half the squared `l2` distance.
    """
    if not 0 <= beta < np.inf:
        raise ValueError(f"beta must be 0 or more, got {beta}")
    p, q = _measures(p, q, axis)
    if beta == 0:
        first = rel_entr(p, q)
    else:  # expm1 keeps the digits that p^β - q^β loses as β goes to 0
        high, low = np.maximum(p, q), np.minimum(p, q)
        ratio = low / np.where(high > 0, high, 1.0)
        first = p * np.sign(q - p) * high**beta * np.expm1(beta * _log(ratio)) / beta
    terms = first - (p ** (beta + 1) - q ** (beta + 1)) / (beta + 1)
    return np.maximum(_integrate(terms, axis, dx), 0.0)


def pmi(
    joint: Numbers, base: Number | None = None, *, marginals: Marginals | None = None
) -> Values:
    """Pointwise mutual information log p(x, y) / (p(x) p(y)); -inf where p(x, y) = 0.

    The last two axes of `joint` are a table over x and y. For events that overlap, such as words
    in a document, pass their probabilities as `marginals=(p_x, p_y)`; all three are then used as
    given, entry by entry.
    """
    joint, independent = _joint(joint, marginals)
    return (_log(joint) - _log(np.where(joint > 0, independent, 1.0))) / _unit(base)


def npmi(joint: Numbers, *, marginals: Marginals | None = None) -> Values:
    """PMI / -log p(x, y), which has no unit: -1 for never together, 0 for independent events
    and 1 for always together, p(x, y) = 1 included. The arguments are those of `pmi`.
    """
    pointwise = pmi(joint, marginals=marginals)
    joint = _joint(joint, marginals)[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = pointwise / -np.log(joint)
    return np.select([joint == 0, joint >= 1], [-1.0, 1.0], ratio)[()]


def mutual_information(
    joint: Numbers, base: Number | None = None, *, dx: Number | None = None
) -> Values:
    """I(X; Y) = Σ p(x, y) PMI(x, y) over the last two axes; `dx` is the spacing along both."""
    if dx is None:
        joint, independent = _joint(joint, None)
    else:
        joint = _table(joint)
        independent = joint.sum(-1, keepdims=True) * joint.sum(-2, keepdims=True) * dx**2
    total = _integrate(_integrate(rel_entr(joint, independent), -1, dx), -1, dx)
    return np.maximum(total, 0.0) / _unit(base)


def log_beta(concentration: Numbers, *, axis: int = -1) -> Values:
    """log B(a) = Σ log Γ(a_k) - log Γ(Σ a_k), the Dirichlet's log normaliser."""
    a = _positive(concentration, "concentration")
    return gammaln(a).sum(axis) - gammaln(a.sum(axis))


def dirichlet_expected_log(concentration: Numbers, *, axis: int = -1) -> NDArray[np.float64]:
    """E[log x_k] = ψ(a_k) - ψ(Σ a) for x ~ Dir(a)."""
    a = _positive(concentration, "concentration")
    return digamma(a) - digamma(a.sum(axis, keepdims=True))


def dirichlet_entropy(
    concentration: Numbers, base: Number | None = None, *, axis: int = -1
) -> Values:
    """The differential entropy of Dir(a): log B(a) - Σ (a_k - 1) E[log x_k]."""
    a = _positive(concentration, "concentration")
    cross_term = ((a - 1) * dirichlet_expected_log(a, axis=axis)).sum(axis)
    return (log_beta(a, axis=axis) - cross_term) / _unit(base)


def dirichlet_kl(
    posterior: Numbers, prior: Numbers, base: Number | None = None, *, axis: int = -1
) -> Values:
    """KL(Dir(a) ‖ Dir(b)) = log B(b) - log B(a) + Σ (a_k - b_k) E_a[log x_k].

    a is `posterior` and b is `prior`. They broadcast, so a number is a symmetric Dirichlet.
    """
    a, b = _positive(posterior, "posterior"), _positive(prior, "prior")
    a, b, log_gamma_b = np.broadcast_arrays(a, b, gammaln(b))
    terms, moved = np.zeros(a.shape), a != b  # most of a fitted topic sits at its prior
    terms[moved] = _gamma_divergence(a[moved], b[moved], log_gamma_b[moved])
    a, b = a.sum(axis), b.sum(axis)
    divergence = terms.sum(axis) - _gamma_divergence(a, b, gammaln(b))
    return np.maximum(divergence, 0.0) / _unit(base)


def _gamma_divergence(a: Values, b: Values, log_gamma_b: Values) -> Values:
    return log_gamma_b - gammaln(a) + (a - b) * digamma(a)


def gaussian_kl(
    mean_p: Numbers,
    std_p: Numbers,
    mean_q: Numbers,
    std_q: Numbers,
    base: Number | None = None,
) -> Values:
    """KL(N(μ_p, σ_p²) ‖ N(μ_q, σ_q²)) = log(σ_q / σ_p) + (σ_p² + (μ_p - μ_q)²) / 2σ_q² - ½."""
    std_p, std_q = _positive(std_p, "std_p"), _positive(std_q, "std_q")
    shift = np.subtract(mean_p, mean_q, dtype=np.float64)
    if not np.isfinite(shift).all():
        raise ValueError("the means must be finite")
    return (np.log(std_q / std_p) + (std_p**2 + shift**2) / (2 * std_q**2) - 0.5) / _unit(base)


def _raised_terms(p: NDArray, q: NDArray) -> tuple[NDArray, NDArray]:
    """For each pair of rows: Σ (p + q) log(p + q) where p is above its floor, halved where q is
    too, so that both orders add up to a whole; and the number of columns where neither is.
    """
    columns = np.ascontiguousarray(q.T)
    raised = columns > columns.min(0)
    step = max(1, 2**15 // len(q))  # temporaries stay in cache
    terms, both = np.zeros((2, len(p), len(q)))
    num_raised = np.zeros((len(p), 1))
    for i, row in enumerate(p):
        where = np.flatnonzero(row > row.min())
        num_raised[i] = len(where)
        for start in range(0, len(where), step):
            part = where[start : start + step]
            values, overlap = _xlogx(columns[part] + row[part, None]), raised[part].astype(float)
            ones = np.ones(len(part))
            terms[i] += ones @ values - ones @ (values * overlap) / 2
            both[i] += ones @ overlap
    return terms, p.shape[1] - num_raised - raised.sum(0) + both


def _joint(joint: Numbers, marginals: Marginals | None) -> tuple[NDArray, Values]:
    """p(x, y) and p(x) p(y)."""
    if marginals is None:
        table = _distribution(_table(joint), "joint", (-2, -1), None)
        return table, table.sum(-1, keepdims=True) * table.sum(-2, keepdims=True)
    p_x, p_y = (_probabilities(p, "marginals") for p in marginals)
    table = _probabilities(joint, "joint")
    if ((table > 0) & (p_x * p_y == 0)).any():
        raise ValueError("joint is positive where one of the marginals is 0")
    return table, p_x * p_y


def _table(joint: Numbers) -> NDArray:
    table = _non_negative(joint, "joint")
    if table.ndim < 2:
        raise ValueError(f"joint must have two axes or more, got shape {table.shape}")
    return table


def _distributions(
    p: Numbers, q: Numbers, axis: int, dx: Number | None, broadcast: bool = True
) -> tuple[NDArray, NDArray]:
    p, q = _measures(p, q, axis, broadcast)
    return _distribution(p, "p", axis, dx), _distribution(q, "q", axis, dx)


def _measures(p: Numbers, q: Numbers, axis: int, broadcast: bool = True) -> tuple[NDArray, NDArray]:
    p, q = _non_negative(p, "p"), _non_negative(q, "q")
    if broadcast:
        p, q = (np.array(x, ndmin=max(p.ndim, q.ndim, 1), copy=None) for x in (p, q))
    if p.shape[axis] != q.shape[axis]:
        raise ValueError(f"p has {p.shape[axis]} outcomes and q has {q.shape[axis]}")
    return p, q


def _distribution(
    values: Numbers, name: str, axis: int | tuple[int, int], dx: Number | None
) -> NDArray:
    array = _non_negative(values, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must be a distribution, got the single number {array}")
    if dx is not None:
        return array
    total = array.sum(axis, keepdims=True)
    if (total == 0).any():
        raise ValueError(f"{name} sums to 0, so it is not a distribution")
    return array / total


def _probabilities(values: Numbers, name: str) -> NDArray:
    array = _non_negative(values, name)
    if array.max(initial=0) > 1:
        raise ValueError(f"{name} must be at most 1, got {array.max()}")
    return array


def _positive(values: Numbers, name: str) -> NDArray:
    array = _non_negative(values, name)
    if not array.all():
        raise ValueError(f"{name} must be positive, got 0")
    return array


def _non_negative(values: Numbers, name: str) -> NDArray:
    array = np.asarray(values, dtype=np.float64)
    for extreme in (array.min(initial=0), array.max(initial=0)):
        if not 0 <= extreme < np.inf:
            raise ValueError(f"{name} must be finite and not negative, got {extreme}")
    return array


def _integrate(terms: Values, axis: int, dx: Number | None) -> Values:
    if dx is not None and not 0 < dx < np.inf:
        raise ValueError(f"dx must be positive, got {dx}")
    return np.sum(terms, axis) * (dx or 1.0)


def _unit(base: Number | None) -> float:
    """Nats per unit."""
    if base is None:
        return 1.0
    if not 0 < base < np.inf or base == 1:
        raise ValueError(f"base must be positive and not 1, got {base}")
    return float(np.log(base))


def _xlogx(x: NDArray) -> NDArray:
    return x * np.log(np.maximum(x, _TINY))  # vectorised, unlike scipy's xlogy


def _log(x: Values) -> Values:
    with np.errstate(divide="ignore"):
        return np.log(x)
