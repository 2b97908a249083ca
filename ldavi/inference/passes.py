"""A pass over the corpus: local steps on every worker, and global steps between them."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ldavi import model as lda
from ldavi.corpus import Corpus
from ldavi.inference import bound, shards, topics
from ldavi.inference.devices import Workers, in_parallel
from ldavi.inference.natural import natural_step
from ldavi.inference.objective import Objective, Outcome
from ldavi.inference.programs import Program
from ldavi.inference.rules import ALWAYS, LogRule, Refinement, Rule, exact_rule
from ldavi.inference.schedule import Pass, warm_up_rule
from ldavi.inference.windows import Loaded, Windows, doc_table

MAX_ENTRIES = 1 << 22  # in one local step, so that float32 sums stay accurate and Ctrl-C is heard

Tick = Callable[[float], Any]  # hears what share of a pass is done


class Globals(NamedTuple):
    concentration: Any
    """(words, topics): λ."""
    word_counts: Any
    """(words, topics): S, so far in this pass."""
    totals: Any
    """(topics,): Σλ."""
    scale: Any
    """(topics,): 1 / Σλ without η's even share, which starves small topics when K is large."""


class Constants(NamedTuple):
    alpha: Any
    eta: Any
    """(1, topics), or like λ."""
    real_words: Any
    active: Any
    flat_prior: Any
    """The part of Σλ that η spreads evenly over the words."""


def _global_step(
    state: Globals, parts: tuple[Array, ...], step: Array, constants: Constants, **programs: Any
) -> Globals:
    """Add a batch's counts to the pass's, and step λ towards a mix of the two."""
    rate, batch_weight, pass_weight, keep = step
    batch = sum(parts[1:], parts[0])
    so_far = keep * state.word_counts + batch
    counts = batch_weight * batch + pass_weight * so_far
    new = natural_step(state.concentration, counts, rate, *constants[:2], **programs)
    totals = jnp.dot(constants.real_words, new, precision="highest")  # never TF32
    counted = jnp.maximum(totals - constants.flat_prior, 0.05 * constants.flat_prior)
    return Globals(new, so_far, totals, constants.active / counted)


global_step = Program(_global_step, donate_argnums=0)


class Fitter:
    """The state of a fit on its devices: λ, each document's n, and the priors."""

    def __init__(
        self, corpus: Corpus, alpha: np.ndarray, eta: np.ndarray, learning: bool, workers: Workers
    ) -> None:
        self.workers, self._learning = workers, learning
        self.windows = Windows(corpus, doc_table(corpus, len(alpha)), self.workers)
        self._num_words = corpus.num_words
        self._shape = shards.table_shape(corpus.num_words, len(alpha))
        self._corpus = corpus
        self._programs = {"model": lda.model, "guide": lda.guide}
        self._parts = [jax.device_put(shards.zeros(self._shape), d) for d in workers.devices]
        self.set_priors(alpha, eta)

    def set_priors(self, alpha: np.ndarray, eta: np.ndarray) -> None:
        """Take new priors. The length of `alpha` sets the number of topics, spares included."""
        self.alpha, self.eta, self._num_topics = alpha, eta, len(alpha)
        words, lanes = self._shape
        table = np.broadcast_to(eta, (self._num_topics, self._num_words if eta.ndim else 1)).T
        self._eta_totals = table.mean(0) * self._num_words
        constants = Constants(
            shards.padded(alpha, (lanes,), fill=1),
            shards.padded(table, (words if eta.ndim else 1, lanes), fill=1),
            shards.padded(np.ones(self._num_words), (words,)),
            shards.padded(np.ones(self._num_topics), (lanes,)),
            np.float32(eta.min() * self._num_words),
        )
        self._constants = jax.device_put(constants, self.workers.lead)
        self._made: dict[Any, Rule] = {}

    def compile(self, passes: list[Pass], objective: Objective) -> None:
        """Start compiling all that these passes need.

        The local step takes longest to trace, so XLA is first given something else to work on.
        """
        lead, constants = self.workers.lead, self._constants
        table = jax.ShapeDtypeStruct(self._shape, np.float32)
        state = Globals(table, table, constants.alpha, constants.alpha)
        parts = (table,) * (1 if self.workers.spread else len(self.workers.devices))
        bound.prepare(lead, self.windows.room[0], self._shape[1], self._learning)
        for settings in passes:
            self.windows.prepare(self._rule(settings, objective))
        step = np.zeros(4, np.float32)
        global_step.prepare(lead, state, parts, step, constants, **self._programs)
        bound.prepare(lead, *self._shape, self._learning)
        topics.prepare(lead, self._shape)

    def set_concentration(self, concentration: np.ndarray) -> None:
        """Take (topics, words) as λ."""
        table = shards.padded(concentration.T, self._shape, fill=1)
        state = Globals(table, *map(shards.zeros, (self._shape, self._shape[1:], self._shape[1:])))
        self._state = jax.device_put(state, self.workers.lead)
        self._step(np.zeros(4, np.float32))  # a step of no length, which sums λ

    def sweep(
        self,
        settings: Pass,
        objective: Objective,
        rng: np.random.Generator,
        finish: Callable[[list[Loaded]], Any] = lambda window: None,
    ) -> Iterator[float]:
        """Make one pass, yielding the share done after each step. Each window goes to `finish`."""
        least = -(-self._corpus.counts.nnz // (MAX_ENTRIES * len(self.workers.devices)))
        per_window = -(-max(len(settings.rates), least) // len(self.windows))
        steps = _steps(settings.rates, per_window * len(self.windows), objective.word_scale)
        rule, rules = self._rule(settings, objective), None
        for number, window in enumerate(self.windows):
            dealt = [_batches(each, per_window, rng if settings.rates else None) for each in window]
            for batch in range(per_window):
                if rules is None or settings.rates:
                    rules = self._rules(rule, settings, objective)
                work = [(order, edges[batch : batch + 2]) for order, edges in dealt]
                self._parts = in_parallel(Loaded.step, window, rules, self._parts, work)
                self._step(next(steps))
                yield (number + (batch + 1) / per_window) / len(self.windows)
            finish(window)

    def run(
        self, settings: Pass, objective: Objective, rng: np.random.Generator, tick: Tick
    ) -> Outcome:
        """Make one pass, and sum up the bound."""
        doc_sums = partial(self._doc_sums, objective.doc_scale, settings.warm_up)
        sums: list[np.ndarray] = []
        for done in self.sweep(
            settings, objective, rng, lambda window: sums.extend(in_parallel(doc_sums, window))
        ):
            tick(done)
        return self._outcome(self.workers.gather(np.sum(sums, 0)).sum(0), objective)

    def doc_counts(self) -> np.ndarray:
        """n, (docs, topics), from every process."""
        table = self.windows.unload()
        if self.workers.num_processes > 1:
            table[~self.windows.own_rows()] = 0
            for start in range(0, len(table), 64 * shards.BLOCK):
                block = table[start : start + 64 * shards.BLOCK]
                block[:] = self.workers.gather(block).sum(0)
        return table

    def concentration(self) -> np.ndarray:
        """The running λ, (topics, words), in float32."""
        return self._unpadded(self._state.concentration)

    def word_counts(self) -> np.ndarray:
        """S of the last pass, (topics, words)."""
        return self._unpadded(self._state.word_counts)

    @cached_property
    def _lengths(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self._corpus.lengths, return_counts=True)

    def _unpadded(self, table: Array) -> np.ndarray:
        return np.asarray(table)[: self._num_words, : self._num_topics].copy().T

    def _step(self, step: np.ndarray) -> None:
        arguments = self._state, self.workers.collect(self._parts), step, self._constants
        self._state = global_step(self.workers.lead, *arguments, **self._programs)

    def _rule(self, settings: Pass, objective: Objective) -> Rule:
        """The rule of a pass, without its tables. Most passes repeat the one before."""
        key = settings.warm_up, settings.refinement, objective
        if key not in self._made:
            self._made[key] = self._new_rule(*key)
        return self._made[key]

    def _new_rule(self, warm_up: bool, refinement: Refinement, objective: Objective) -> Rule:
        point = warm_up or objective.point
        alpha, leave_out = warm_up_rule(self.alpha, self._corpus) if warm_up else (self.alpha, 0)
        return exact_rule(self.alpha.min(), point).of(
            self.workers.lead,
            self._shape,
            alpha,
            refinement,
            point_iterations=ALWAYS * point,
            leave_out=leave_out,
            word_power=1 / objective.z,
            doc_scale=objective.doc_scale,
        )

    def _rules(self, rule: Rule, settings: Pass, objective: Objective) -> list[Rule]:
        """`rule` with the tables of the current λ, for each worker."""
        weights, _, totals, scale = self._state
        logs = weights  # a pass has no use for the score that they give, and these are in cache
        if not settings.warm_up:
            scale, totals = self._constants.active, np.asarray(totals)[: self._num_topics]
            options = 1 / objective.z, objective.point
            weights, logs = topics.exact_tables(self.workers.lead, weights, totals, *options)
            logs = logs if isinstance(rule, LogRule) else weights
        rule = rule._replace(weights=weights, log_weights=logs, scale=scale)
        if self.workers.spread:
            return [jax.device_put(rule, device) for device in self.workers.devices]
        return [rule] * len(self.workers.devices)

    def _doc_sums(self, scale: float, soft: bool, loaded: Loaded) -> np.ndarray:
        """`bound.Sums` of a shard's documents, with their H[q(z)] in a last row."""
        prior, rows = np.asarray(self._constants.alpha)[None], slice(0, len(loaded.rows))
        arguments = loaded.device, loaded.local.doc_counts, prior, scale, rows
        sums = bound.over_entries(*arguments, soft=soft, rises=self._learning)
        entropy = np.asarray(loaded.local.doc_scores)[:, 0].sum(dtype=float)
        return np.vstack([sums, np.full(self._shape[1], entropy)])

    def _outcome(self, doc_sums: np.ndarray, objective: Objective) -> Outcome:
        lead, real = self.workers.lead, slice(self._num_topics)
        arguments = lead, self._state.word_counts, self._constants.eta, objective.word_scale
        threads = self.workers.devices.count(lead)
        work = partial(bound.over_entries, *arguments, soft=False, rises=self._learning)
        words = bound.Sums(
            *np.sum(in_parallel(work, shards.split(self._num_words, threads)), 0)[:, real]
        )
        lengths, repeats = self._lengths
        doc_totals = bound.over_totals(objective.doc_scale * lengths, self.alpha.sum(), repeats)
        return Outcome(
            entropy_z=float(doc_sums[-1, 0]),
            docs=bound.Side(bound.Sums(*doc_sums[:-1, real]), doc_totals),
            words=bound.Side(words, bound.over_totals(words.counts, self._eta_totals)),
            topic_totals=words.counts + self._eta_totals,
        )


def _steps(rates: tuple[float, ...], batches: int, scale: float) -> Iterator[np.ndarray]:
    """The `step` argument of `_global_step` for each batch of a pass."""
    for batch in range(batches):
        if rates:  # a minibatch stands for the whole corpus
            step = rates[batch * len(rates) // batches], scale * batches, 0.0
        else:  # λ waits for the last batch, and then goes all the way
            step = float(batch == batches - 1), 0.0, scale
        yield np.array([*step, batch > 0], np.float32)


def _batches(loaded: Loaded, batches: int, rng: np.random.Generator | None) -> tuple[Array, Any]:
    """An order of a shard's documents, random given `rng`, and where it is cut into equal loads."""
    order = shards.zeros((len(loaded.local.doc_counts),), np.int32)
    order[: len(loaded.rows)] = docs = (rng.permutation if rng else np.arange)(len(loaded.rows))
    load = np.cumsum(loaded.entries[docs] + 1)
    edges = load.searchsorted(np.linspace(0, load.max(initial=0), batches + 1), side="right")
    return jax.device_put(order, loaded.device), edges.astype(np.int32)
