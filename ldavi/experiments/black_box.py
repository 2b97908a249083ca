"""Black-box SVI: stochastic gradients of the bound, which ask nothing of the model's form.

Dirichlet draws are reparameterised implicitly. z is either summed out, or drawn from q(z) and
left to numpyro's score-function estimator.
"""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpy.typing import ArrayLike
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.infer import SVI, TraceGraph_ELBO, TraceMeanField_ELBO, init_to_feasible
from numpyro.infer.autoguide import AutoNormal

from ldavi import checks, diagnostics, information
from ldavi import model as lda
from ldavi.corpus import Corpus
from ldavi.experiments import programs
from ldavi.experiments.programs import LATENT, LEAST_PRIOR, PER_TOKEN, Problem, Program
from ldavi.fitting import ConvergenceWarning
from ldavi.fitting.settings import describe
from ldavi.inference.objective import Objective
from ldavi.topic_model import TopicModel
from ldavi.trace import Trace

NUM_STEPS = {"summed": 1000, "score": 10_000}
"""The estimators, and the steps that each takes by default."""
LEARNING_RATE = 0.1
TOL = 0.005
"""In nats per token; see `_stop_reason`."""
TRACE_ROWS = 40

_NAME = "black-box SVI"
_GAMMA, _LAMBDA, _R = "doc_topic_concentration", "topic_word_concentration", "responsibilities"


class VariantFit(NamedTuple):
    model: TopicModel
    """q(θ) q(φ). Its α and η are the variant's Dirichlet priors, averaged over the documents, and
    its `elbo` is that of plain LDA with them. `trace.objective` has the variant's own bound."""
    params: dict[str, np.ndarray]
    """The variant's own `param`s, and the median under q of each latent site that it adds."""
    bound: float
    """A Monte Carlo estimate of the bound on the variant's log p(W), in nats."""


def fit_black_box(corpus: Corpus, num_topics: int, **options: Any) -> TopicModel:
    """Fit plain LDA to a small corpus by stochastic gradients. `options` are `fit_variant`'s."""
    return fit_variant(lda.model, corpus, num_topics, **options).model


def fit_variant(
    program: Program,
    corpus: Corpus,
    num_topics: int,
    *,
    alpha: ArrayLike = LEAST_PRIOR,
    eta: ArrayLike = LEAST_PRIOR,
    seed: int = 0,
    estimator: str = "summed",
    num_steps: int | None = None,
    learning_rate: float = LEARNING_RATE,
    optimizer: Any = None,
    init: TopicModel | None = None,
) -> VariantFit:
    """Fit a numpyro model that has the arguments and the sites of `ldavi.model.model`.

    q(θ) and q(φ) are Dirichlet. Each further latent site gets a normal factor, on its
    unconstrained scale. The trace has up to 40 rows, evenly spaced over the steps.

    Args:
        alpha, eta: Handed to the program. Both must be 0.5 or more.
        estimator: "summed" sums z out, which gives a bound above F[q] with little noise. "score"
            keeps q(z) and maximises F[q] itself under `TraceGraph_ELBO`, with far more noise.
        num_steps: Gradient steps, each on the whole corpus. By default, see `NUM_STEPS`.
        learning_rate: Adam's, for half of the steps. It then falls to a twentieth.
        optimizer: Any numpyro optimiser, in place of that one.
        init: A model to start from. One from `ldavi.fit` keeps a variant out of poor optima.
    """
    began = time.perf_counter()
    problem = _problem(corpus, num_topics, alpha, eta, estimator)
    programs.check_init(init, corpus, num_topics)
    num_steps = NUM_STEPS[estimator] if num_steps is None else num_steps
    settings = {
        "num_topics": len(problem.alpha),
        **describe(alpha, eta, [Objective()], None),
        "seed": checks.count("seed", seed, least=0),
        "method": "black-box",
        "init": init is not None,
        "estimator": estimator,
        "num_steps": (num_steps := checks.count("num_steps", num_steps)),
        "learning_rate": (learning_rate := checks.number("learning_rate", learning_rate)),
    }
    if optimizer is not None:
        settings |= {"learning_rate": None, "optimizer": type(optimizer).__name__}
    # A variant may read variables that have changed since its last fit, so it is traced afresh.
    build = _compiled if program is lda.model else _compiled.__wrapped__
    start, advance = build(program, len(corpus), estimator, optimizer)
    inputs = _Inputs(
        problem, _first_parameters(corpus, problem, init, seed), learning_rate, num_steps
    )
    state, rows = start(jax.random.PRNGKey(seed), inputs), []
    for steps in np.array_split(np.arange(num_steps), min(TRACE_ROWS, num_steps)):
        state, found = advance(state, len(steps), inputs)
        model = _as_model(found, corpus, steps[-1] + 1)
        rows.append(_row(model, corpus, float(found.bound)))
        rows[-1]["seconds"] = time.perf_counter() - began
    trace = Trace.from_rows(rows)
    model = replace(model, trace=trace, settings=settings, stop_reason=_stop_reason(trace, corpus))
    return VariantFit(model, jax.tree.map(np.array, found.params), float(found.bound))


class _Inputs(NamedTuple):
    """All that can change between fits without compiling again."""

    problem: Problem
    first: dict[str, Any]
    learning_rate: Any
    num_steps: Any


class _Found(NamedTuple):
    """Where a run of steps ended."""

    doc_topic_concentration: Any
    topic_word_concentration: Any
    alpha: Any
    eta: Any
    params: dict[str, Any]
    bound: Any
    """The mean over those steps."""


def _problem(corpus: Corpus, num_topics: int, alpha: Any, eta: Any, estimator: str) -> Problem:
    if estimator not in NUM_STEPS:
        raise ValueError(f"estimator must be one of {', '.join(NUM_STEPS)}, not {estimator!r}")
    problem = programs.small_problem(corpus, num_topics, alpha, eta, _NAME)
    if estimator == "summed":
        return problem
    size = corpus.num_tokens * max(corpus.num_words, num_topics)
    programs.check_size(size, programs.MAX_TERMS, "tokens × words", 'estimator="score"')
    words, docs = (array.astype(np.int32) for array in lda.tokens(corpus))
    return problem._replace(words=words, docs=docs, counts=np.ones(len(words), np.float32))


def _first_parameters(
    corpus: Corpus, problem: Problem, init: TopicModel | None, seed: int
) -> dict[str, np.ndarray]:
    """The priors plus the tokens, which are shared out nearly evenly, or as `init` has them."""
    num_topics = len(problem.alpha)
    if init is None:
        noise = np.random.default_rng(seed).gamma(100, 0.01, problem.eta.shape)
        docs = np.outer(corpus.lengths, np.full(num_topics, 1 / num_topics))
        topics = noise * corpus.word_counts / num_topics
    else:
        docs = corpus.lengths[:, None] * init.doc_topic_for(corpus)
        topics = docs.sum(0)[:, None] * init.topic_word
    first = {_LAMBDA: problem.eta + topics, _GAMMA: problem.alpha + docs}
    return {name: table.astype(np.float32) for name, table in first.items()}


@lru_cache(16)
def _compiled(
    program: Program, num_docs: int, estimator: str, optimizer: Any
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Functions that make the first state and take steps. Each compiles once for a shape."""
    wrap = programs.summed_out if estimator == "summed" else programs.bound_to
    model = wrap(program, num_docs)

    def initialised(key: Any, inputs: _Inputs) -> tuple[SVI, Any, Any]:
        added = _added_factors(model, inputs.problem)
        loss = TraceMeanField_ELBO() if estimator == "summed" else TraceGraph_ELBO()
        guide = _guide(num_docs, estimator, inputs.first, added)
        svi = SVI(model, guide, optimizer or _adam(inputs.learning_rate, inputs.num_steps), loss)
        return svi, svi.init(key, inputs.problem), added

    def advance(state: Any, steps: Any, inputs: _Inputs) -> tuple[Any, _Found]:
        def step(_: Any, carry: tuple[Any, Any]) -> tuple[Any, Any]:
            state, loss = svi.update(carry[0], inputs.problem)
            return state, carry[1] - loss / steps

        with warnings.catch_warnings():
            # Every factor of the guide is independent, so the order of its sites does not matter.
            warnings.filterwarnings("ignore", "Failed to verify mean field restriction")
            svi, _, added = initialised(state.rng_key, inputs)
            state, bound = jax.lax.fori_loop(0, steps, step, (state, jnp.zeros(())))
        params = svi.get_params(state)
        own = {
            k: v for k, v in params.items() if k not in (_GAMMA, _LAMBDA, _R) and "_auto_" not in k
        }
        own |= added.median(params) if added else {}
        priors = _priors(handlers.substitute(model, own), inputs.problem)
        return state, _Found(params[_GAMMA], params[_LAMBDA], *priors, own, bound)

    return jax.jit(lambda *args: initialised(*args)[1]), jax.jit(advance)


def _guide(num_docs: int, estimator: str, first: Any, added: Any) -> Callable[[Problem], None]:
    """`ldavi.model.guide`, with λ, γ and q(z) as constrained parameters."""

    def guide(problem: Problem) -> None:
        if added:
            added(problem)
        topics, mixes = (
            numpyro.param(name, first[name], constraint=constraints.positive)
            for name in (_LAMBDA, _GAMMA)
        )
        shares: Any = jnp.full((len(problem.words), len(problem.alpha)), 1 / len(problem.alpha))
        fixed = {lda.PARAM: jnp.transpose(topics)}  # type: ignore[arg-type]
        if estimator == "score":
            shares = numpyro.param(_R, shares, constraint=constraints.simplex)
        else:
            fixed["assignment"] = jnp.zeros_like(problem.words)
        local = lda.LocalFactors(mixes, shares)  # type: ignore[arg-type]
        with handlers.block(hide=list(fixed)), handlers.substitute(data=fixed):
            lda.guide(problem.words, problem.docs, num_docs, problem.alpha, problem.eta, local)

    return guide


def _added_factors(model: Callable[[Problem], None], problem: Problem) -> AutoNormal | None:
    """A guide for the latent sites that plain LDA lacks, if there are any."""

    def hidden(site: dict[str, Any]) -> bool:
        is_latent = site["type"] == "sample" and not site["is_observed"]
        return site["type"] != "plate" and not (is_latent and site["name"] not in known)

    known = *LATENT, *PER_TOKEN
    rest = handlers.block(handlers.seed(model, 0), hidden)
    if all(site["type"] == "plate" for site in handlers.trace(rest).get_trace(problem).values()):
        return None
    return AutoNormal(rest, init_loc_fn=init_to_feasible)


def _priors(model: Callable[[Problem], None], problem: Problem) -> tuple[Any, Any]:
    """α and η as the model has them, or as they were given where its prior is not a Dirichlet."""
    sites = handlers.trace(handlers.seed(model, 0)).get_trace(problem)
    topics, mixes = (programs.unexpanded(sites[name]["fn"]) for name in LATENT)
    alpha = mixes.concentration if isinstance(mixes, dist.Dirichlet) else problem.alpha
    eta = topics.concentration if isinstance(topics, dist.Dirichlet) else problem.eta
    return jnp.atleast_2d(alpha).mean(0), jnp.broadcast_to(eta, problem.eta.shape)


def _adam(learning_rate: float, num_steps: int) -> Any:
    return numpyro.optim.Adam(
        lambda step: learning_rate * 0.05 ** jnp.maximum(2 * step / num_steps - 1, 0)
    )


def _as_model(found: _Found, corpus: Corpus, step: int) -> TopicModel:
    docs, topics, alpha, eta = (np.asarray(table, np.float64) for table in found[:4])
    if not (np.isfinite(found.bound) and np.isfinite(docs).all() and np.isfinite(topics).all()):
        raise ValueError(f"{_NAME} was not finite by step {step}: lower the learning rate")
    eta = eta if np.ptp(eta) else np.array(eta.flat[0])
    model = TopicModel.from_parameters(docs, topics, alpha, eta, corpus.vocabulary)
    return replace(model, preprocessing=corpus.preprocessing, fingerprint=corpus.fingerprint)


def _row(model: TopicModel, corpus: Corpus, bound: float) -> dict[str, Any]:
    entropy = float(information.entropy(model.topic_word).mean())
    terms = vars(diagnostics.elbo_terms(model, corpus))
    names = "elbo", "log_likelihood", "kl_z", "kl_theta", "kl_phi"
    row = {"stage": "exact", "topic_entropy": entropy, "objective": bound}
    return row | {name: terms[name] for name in names}


def _stop_reason(trace: Trace, corpus: Corpus) -> str:
    """Converged if the mean F of the last quarter of the steps is near that of the one before."""
    if len(trace) >= 4:
        *_, before, last = (part.mean() for part in np.array_split(trace.elbo, 4))
        if abs(last - before) < TOL * corpus.num_tokens:
            return "converged"
    warnings.warn(f"{_NAME} had not converged: raise num_steps", ConvergenceWarning, stacklevel=3)
    return "max_passes"
