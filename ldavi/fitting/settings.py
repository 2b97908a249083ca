"""The arguments of a fit, checked and put in the form that the loop uses."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ldavi import checks, defaults
from ldavi.corpus import Corpus, align
from ldavi.inference.objective import Objective

TERMS = "z", "theta", "phi"
AUTO = "auto"
LEAST_PRIOR, MOST_PRIOR = 1e-10, 1e12  # past these, float32 cannot hold the bound
SEED_SHARE = 0.5  # a seed word's pseudo-count, as a share of its count in the corpus

Weights = float | Mapping[str, float]
KlWeight = Weights | Sequence[Weights] | np.ndarray | Callable[[int], Weights]


class ConvergenceWarning(UserWarning):
    """The fit ran out of passes."""


class Priors(NamedTuple):
    alpha: np.ndarray
    eta: np.ndarray
    learn_alpha: bool
    learn_eta: bool


def resolve_priors(
    corpus: Corpus,
    num_topics: int,
    alpha: Any,
    eta: Any,
    seed_words: Mapping[str, Sequence[str]] | None,
    method: str,
) -> Priors:
    """The priors that a fit starts with. Learned ones start at the defaults."""
    learn_alpha, learn_eta = (isinstance(prior, str) and prior == AUTO for prior in (alpha, eta))
    alpha = checks.alpha(defaults.ALPHA if learn_alpha else alpha, num_topics)
    eta = checks.eta(defaults.ETA if learn_eta else eta, num_topics, corpus.num_words)
    for name, prior in ("alpha", alpha), ("eta", eta):
        for value in prior.min(), prior.max():
            if not LEAST_PRIOR <= value <= MOST_PRIOR:
                raise ValueError(f"{name} must be {LEAST_PRIOR} to {MOST_PRIOR:g}, not {value}")
    if method == "ml":
        if seed_words:
            raise ValueError('seed_words shape the prior eta, which method="ml" ignores')
        return Priors(np.full(num_topics, LEAST_PRIOR), np.array(LEAST_PRIOR), False, False)
    if method == "map" and (learn_alpha or learn_eta):
        raise ValueError('method="map" cannot learn priors: give numbers for alpha and eta')
    if seed_words:
        if learn_eta:
            raise ValueError('seed_words shape eta, so eta must be a number, not "auto"')
        eta = eta + _seed_counts(corpus, num_topics, seed_words)
    return Priors(alpha, eta, learn_alpha, learn_eta)


def _seed_counts(corpus: Corpus, num_topics: int, seeds: Mapping[str, Sequence[str]]) -> np.ndarray:
    if len(seeds) > num_topics:
        raise ValueError(f"seed_words names {len(seeds)} topics, but there are only {num_topics}")
    counts = np.zeros((num_topics, corpus.num_words))
    numbers = {word: number for number, word in enumerate(corpus.vocabulary)}

    def ids(word: str) -> list[int]:
        if word in numbers:
            return [numbers[word]]
        if corpus.preprocessing is None:
            return []
        return align([word], corpus.vocabulary, corpus.preprocessing).counts.indices.tolist()

    for topic, (label, words) in enumerate(seeds.items()):
        if not isinstance(label, str) or not label.strip() or isinstance(words, str):
            raise ValueError(f"seed_words maps a name to a list of words, not {label!r}: {words!r}")
        found = {word: ids(str(word)) for word in words}
        unknown = [word for word in found if not found[word]]
        if len(unknown) == len(found):
            raise ValueError(f"no seed word of {label!r} is in the vocabulary: {unknown}")
        if unknown:
            warnings.warn(f"seed words of {label!r} not in the vocabulary: {unknown}", stacklevel=4)
        known = sum(found.values(), [])
        counts[topic, known] = 1 + SEED_SHARE * corpus.word_counts[known]
    return counts


def resolve_objectives(kl_weight: Any, method: str, max_passes: int) -> list[Objective]:
    """The objective of each exact pass. The last one holds from then on."""
    if method not in defaults.METHODS:
        raise ValueError(f"method must be one of {', '.join(defaults.METHODS)}, not {method!r}")
    if callable(kl_weight):
        kl_weight = [kl_weight(number) for number in range(max_passes)]
    if not isinstance(kl_weight, list | tuple) and not np.ndim(kl_weight):
        kl_weight = [kl_weight]
    objectives = [_objective(weights) for weights in kl_weight]
    if not objectives:
        raise ValueError("kl_weight is an empty schedule")
    while len(objectives) > 1 and objectives[-1] == objectives[-2]:
        objectives.pop()
    if method in ("ml", "map"):
        if objectives != [Objective()]:
            raise ValueError(
                f"kl_weight does not apply to method={method!r}, which has no KL terms"
            )
        return [Objective(point=True)]
    return objectives


def _objective(weights: Any) -> Objective:
    if not isinstance(weights, Mapping):
        weights = dict.fromkeys(TERMS, weights)
    for term in weights:
        if term not in TERMS:
            raise ValueError(f"kl_weight has the key {term!r}: the terms are {', '.join(TERMS)}")
    z, theta, phi = (checks.number("kl_weight", weights.get(term, 1.0)) for term in TERMS)
    return Objective(z, theta, phi)


def describe(
    alpha: Any, eta: Any, objectives: list[Objective], seed_words: Mapping[str, Any] | None
) -> dict[str, Any]:
    """These arguments as JSON, for the model's settings. The model itself holds array priors."""
    priors = {
        name: prior if isinstance(prior, str) else "array" if np.ndim(prior) else float(prior)
        for name, prior in (("alpha", alpha), ("eta", eta))
    }
    named = [dict(zip(TERMS, objective, strict=False)) for objective in objectives]
    weights = [each["z"] if len(set(each.values())) == 1 else each for each in named]
    return priors | {
        "kl_weight": weights if len(weights) > 1 else weights[0],
        "seed_words": {name: list(map(str, words)) for name, words in (seed_words or {}).items()},
    }
