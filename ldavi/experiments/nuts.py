"""A reference posterior for small corpora: NUTS on the model with z summed out."""

import warnings
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from numpyro.diagnostics import split_gelman_rubin
from numpyro.infer import MCMC, NUTS, init_to_value
from scipy.optimize import linear_sum_assignment

from ldavi import checks, diagnostics
from ldavi import model as lda
from ldavi.corpus import Corpus
from ldavi.experiments import programs
from ldavi.experiments.programs import LATENT, LEAST_PRIOR, Problem, Program
from ldavi.fitting import ConvergenceWarning
from ldavi.topic_model import TopicModel

MAX_DRAWN = 100_000_000
MAX_R_HAT = 1.1

_STATS = {"diverging": "diverging", "energy": "energy", "num_steps": "n_steps"}  # to ArviZ's names


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Draws from p(θ, φ | W), and from any other latent site of the model."""

    draws: dict[str, np.ndarray]
    """By site, each with (chains, draws) in front."""
    sample_stats: dict[str, np.ndarray]
    corpus: Corpus

    @property
    def topic_word(self) -> Float[np.ndarray, "chains draws topics words"]:
        return self.draws["topic_word"]

    @property
    def doc_topic(self) -> Float[np.ndarray, "chains draws docs topics"]:
        return self.draws["doc_topic"]

    @property
    def r_hat(self) -> float:
        """The largest split R-hat of any entry of θ or φ. Near 1 if the chains agree."""
        return max(float(split_gelman_rubin(self.draws[name]).max()) for name in LATENT)

    @property
    def num_divergences(self) -> int:
        return int(self.sample_stats["diverging"].sum())

    def to_arviz(self) -> Any:
        """The draws in ArviZ's container, with the names and axes of `diagnostics.to_arviz`."""
        ids = list(self.corpus.ids)
        if len(set(ids)) < len(ids):
            ids = [f"{name} ({row})" for row, name in enumerate(ids)]
        groups = {
            "posterior": self.draws,
            "sample_stats": self.sample_stats,
            "observed_data": {"tokens": self.corpus.lengths},
        }
        dims = {
            "topic_word": ["topic", "word"],
            "doc_topic": ["document", "topic"],
            "tokens": ["document"],
        }
        coords = {"word": list(self.corpus.vocabulary), "document": ids}
        attrs = {"inference": "mcmc"}
        return diagnostics.arviz_container(groups, dims=dims, coords=coords, attrs=attrs)

    def __repr__(self) -> str:
        chains, draws = self.topic_word.shape[:2]
        health = f"R-hat up to {self.r_hat:.2f}, {self.num_divergences} divergences"
        return f"<Posterior: {chains} chains of {draws} draws, {health}>"


def sample_posterior(
    corpus: Corpus,
    num_topics: int,
    *,
    alpha: ArrayLike = LEAST_PRIOR,
    eta: ArrayLike = LEAST_PRIOR,
    seed: int = 0,
    num_draws: int = 500,
    num_warmup: int = 500,
    num_chains: int = 2,
    init: TopicModel | None = None,
    program: Program = lda.model,
) -> Posterior:
    """Run NUTS on a small corpus, with priors of 0.5 or more. It warns if the chains disagree.

    With symmetric priors, plain LDA's posterior is the same under any numbering of the topics, so
    each draw is renumbered to match the rest. Other priors, and variants, are left as drawn.

    Args:
        init: A model at whose means the chains start, and whose numbering they take. By default
            each starts at random.
        program: A variant of `ldavi.model.model`, as for `fit_variant`.
    """
    problem = programs.small_problem(corpus, num_topics, alpha, eta, "NUTS")
    programs.check_init(init, corpus, num_topics)
    sizes = {
        "num_samples": checks.count("num_draws", num_draws, least=4),
        "num_warmup": checks.count("num_warmup", num_warmup),
    }
    entries = checks.count("num_chains", num_chains) * num_draws * num_topics
    entries *= len(corpus) + corpus.num_words
    programs.check_size(entries, MAX_DRAWN, "the number of values to keep", "NUTS")
    start = _start(init, corpus)
    model = programs.summed_out(program, len(corpus))

    def chain(key: Any) -> Any:
        kernel = NUTS(model, target_accept_prob=0.9, init_strategy=init_to_value(values=start))
        mcmc = MCMC(kernel, progress_bar=False, **sizes)
        mcmc.run(key, problem, extra_fields=tuple(_STATS))
        return mcmc.get_samples(), mcmc.get_extra_fields()

    keys = jax.random.split(jax.random.PRNGKey(checks.count("seed", seed, least=0)), num_chains)
    draws, stats = jax.tree.map(np.array, jax.jit(lambda keys: jax.lax.map(chain, keys))(keys))
    if program is lda.model and _is_symmetric(problem):
        draws = _renumbered(draws, start.get("topic_word", draws["topic_word"][0, -1]))
    posterior = Posterior(draws, {_STATS[name]: stats[name] for name in _STATS}, corpus)
    if posterior.num_divergences or not posterior.r_hat <= MAX_R_HAT:
        message = f"the draws may not represent the posterior: {repr(posterior)[12:-1]}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return posterior


def _start(init: TopicModel | None, corpus: Corpus) -> dict[str, np.ndarray]:
    if init is None:
        return {}
    means = init.topic_word, init.doc_topic_for(corpus)
    inside = (0.999 * mean + 0.001 / mean.shape[1] for mean in means)  # off the simplex's edge
    return {name: mean.astype(np.float32) for name, mean in zip(LATENT, inside, strict=True)}


def _is_symmetric(problem: Problem) -> bool:
    return not (np.ptp(problem.alpha) or np.ptp(problem.eta, axis=0).any())


def _renumbered(draws: dict[str, np.ndarray], reference: np.ndarray) -> dict[str, np.ndarray]:
    """Each draw under the numbering that minimises Σ_k KL(reference_k ‖ φ_k).

    The mean of the result then becomes the reference, until nothing changes.
    """
    topic_word, order = draws["topic_word"], np.empty(0, int)
    for _ in range(20):
        costs = -reference @ np.log(np.maximum(topic_word, 1e-30)).swapaxes(2, 3)
        last = order
        order = np.array([[linear_sum_assignment(cost)[1] for cost in chain] for chain in costs])
        matched = np.take_along_axis(topic_word, order[..., None], 2)
        reference = matched.mean((0, 1))
        if np.array_equal(order, last):
            break
    doc_topic = np.take_along_axis(draws["doc_topic"], order[:, :, None], 3)
    return {"topic_word": matched, "doc_topic": doc_topic}
