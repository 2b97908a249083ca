"""A Markov chain on z that moves between a simple guess g(z) and the posterior p(z | W).

θ and φ are integrated out, and at temperature β the chain keeps g(z)^(1-β) p(z, W)^β invariant.
The guess gives each token the topic k with probability ∝ θ̄_dk φ̄_kw, the means of a fitted q.
A path from the prior would need no q, but topics form along it in a sudden transition, which
leaves the estimate below F[q] after hundreds of sweeps.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int
from scipy.special import gammaln

from ldavi import information
from ldavi.inference.programs import Program, as_one_function

Array = np.ndarray | jax.Array


class Path(NamedTuple):
    """The tokens and both ends of the path."""

    words: Int[Array, " tokens"]
    docs: Int[Array, " tokens"]
    alpha: Float[Array, " topics"]
    eta: Float[Array, "words topics"]
    log_doc_topic: Float[Array, "docs topics"]
    log_word_topic: Float[Array, "words topics"]


class _State(NamedTuple):
    topics: Int[Array, " tokens"]
    doc_counts: Float[Array, "docs topics"]
    word_counts: Float[Array, "words topics"]


def log_ratios(
    path: Path, topics: Int[np.ndarray, " tokens"], temperatures: np.ndarray, rng: Any
) -> np.ndarray:
    """log p(z, W) - Σ_n log θ̄ φ̄ at the start, and after one move at each temperature."""
    device = jax.devices("cpu")[0]  # one token at a time suits no accelerator
    on_device, state = jax.device_put(path, device), _counted(path, topics)
    # Moves report changes, which float32 holds far better than totals.
    changes = [_log_ratio(path, state)]
    for beta in temperatures.astype(np.float32):
        state, relabelled = _swap_labels(path, state, float(beta), rng)
        uniforms = rng.random(len(topics), np.float32)
        state, swept = jax.device_get(_sweep(device, on_device, state, beta, uniforms))
        changes.append(relabelled + float(swept))
    return np.cumsum(changes)


def _counted(path: Path, topics: np.ndarray) -> _State:
    doc_counts = np.zeros(path.log_doc_topic.shape, np.float32)
    word_counts = np.zeros(path.eta.shape, np.float32)
    np.add.at(doc_counts, (path.docs, topics), 1)
    np.add.at(word_counts, (path.words, topics), 1)
    return _State(topics.astype(np.int32), doc_counts, word_counts)


def _log_ratio(path: Path, state: _State) -> float:
    log_beta = information.log_beta
    docs = log_beta(path.alpha + state.doc_counts) - log_beta(path.alpha)
    words = log_beta(path.eta + state.word_counts, axis=0) - log_beta(path.eta, axis=0)
    return float(docs.sum() + words.sum() - np.trace(_guess_scores(path, state)))


def _guess_scores(path: Path, state: _State) -> Float[np.ndarray, "topics topics"]:
    """[k, j]: what the tokens now in topic k would add to log g under the label j."""
    scores = state.doc_counts.T @ path.log_doc_topic + state.word_counts.T @ path.log_word_topic
    return np.asarray(scores)


def _joint_scores(path: Path, state: _State) -> Float[np.ndarray, "topics topics"]:
    """The same for log p(z, W), up to terms that no relabelling changes."""
    scores, eta = np.zeros((len(path.alpha),) * 2), np.asarray(path.eta)
    if np.ptp(path.alpha):
        scores += gammaln(state.doc_counts[..., None] + path.alpha).sum(0)
    if np.ptp(eta, axis=1).any():
        scores += [
            information.log_beta(eta + each[:, None], axis=0) for each in state.word_counts.T
        ]
    return scores


def _swap_labels(path: Path, state: _State, beta: float, rng: Any) -> tuple[_State, float]:
    """Gibbs moves that exchange whole topics, with the change in the log ratio.

    Token moves never cross between the K! relabellings. These do, so the forward chain collects
    the mass of them all and the reverse chain finds q's numbering.
    """
    guess, joint = _guess_scores(path, state), _joint_scores(path, state)
    scores, label = (1 - beta) * guess + beta * joint, np.arange(len(guess))
    for _ in range(len(label)):
        a, b = rng.permutation(len(label))[: len(label) // 2 * 2].reshape(2, -1)
        gain = scores[a, label[b]] + scores[b, label[a]] - scores[a, label[a]] - scores[b, label[b]]
        swap = gain > rng.logistic(size=len(gain))
        label[a[swap]], label[b[swap]] = label[b[swap]], label[a[swap]]
    ratio, source = joint - guess, np.argsort(label)
    counts = (table.take(source, axis=1) for table in state[1:])
    change = ratio[range(len(label)), label].sum() - np.trace(ratio)
    return _State(label.astype(np.int32)[state.topics], *counts), float(change)


@partial(Program, whole=True)
def _sweep(path: Path, state: _State, beta: Any, uniforms: Any) -> tuple[_State, jax.Array]:
    """Redraw each z_n ∝ (θ̄ φ̄)^(1-β) [(α + n_d) (η + S_w) / Σ(η + S)]^β, its own count left out."""
    numbers, eta_totals = jnp.arange(len(path.alpha)), path.eta.sum(0)
    old_topics = jnp.asarray(state.topics)

    def rows(state: _State, n: Any) -> tuple:
        return state.doc_counts[path.docs[n]], state.word_counts[path.words[n]]

    # A token's two rows are read at the end of the step before. Read in the step that writes
    # them, they make XLA copy both tables for every token.
    def token(n: jax.Array, carry: tuple) -> tuple:
        state, (in_doc, in_word), totals, change = carry
        doc, word, old = path.docs[n], path.words[n], numbers == old_topics[n]
        in_doc, in_word, totals = in_doc - old, in_word - old, totals - old
        joint = (path.alpha + in_doc) * (path.eta[word] + in_word) / (eta_totals + totals)
        log_guess = path.log_doc_topic[doc] + path.log_word_topic[word]
        log_ratio = jnp.log(joint) - log_guess
        topic = _draw(jnp.exp(log_guess + beta * log_ratio), uniforms[n])
        new = numbers == topic
        state = _State(
            lax.dynamic_update_index_in_dim(state.topics, topic, n, 0),
            lax.dynamic_update_index_in_dim(state.doc_counts, in_doc + new, doc, 0),
            lax.dynamic_update_index_in_dim(state.word_counts, in_word + new, word, 0),
        )
        change += (log_ratio * new - log_ratio * old).sum()
        return state, rows(state, n + 1), totals + new, change

    start = state, rows(state, 0), state.word_counts.sum(0), jnp.zeros(())
    loop = partial(lax.fori_loop, 0, len(uniforms), token, start)
    # jax 0.10 cannot emit the loop whole if an axis of length 1 makes an operand redundant, or if
    # a sum is long enough to be handed to a library.
    sizes = len(uniforms), *state.doc_counts.shape, *state.word_counts.shape
    state, *_, change = as_one_function(loop) if min(sizes) > 1 and len(numbers) < 4096 else loop()
    return state, change


def _draw(weights: jax.Array, uniform: jax.Array) -> jax.Array:
    """The index at which the running sum of the weights passes `uniform` times their total."""
    return lax.while_loop(
        lambda at: (at[1] >= weights[at[0]]) & (at[0] < len(weights) - 1),
        lambda at: (at[0] + 1, at[1] - weights[at[0]]),
        (jnp.int32(0), uniform * weights.sum()),
    )[0]
