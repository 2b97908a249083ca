"""ldavi as a scikit-learn transformer. docs/migrating.md lists how it differs from theirs."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("ldavi.sklearn needs `pip install scikit-learn`") from error

from ldavi import checks, defaults, diagnostics, information
from ldavi.corpus import Corpus, Preprocessing
from ldavi.fitting import fit
from ldavi.topic_model import TopicModel

__all__ = ["LDA", "LatentDirichletAllocation"]

MAX_KEPT = 3_000_000  # nonzero counts that `partial_fit` holds on to, one batch aside
SPLITTING = "analyzer", "tokenizer", "preprocessor", "token_pattern", "ngram_range", "strip_accents"


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Latent Dirichlet allocation on a (documents, words) matrix of counts.

    Args:
        n_components: The number of topics.
        doc_topic_prior: α, in any form that `ldavi.fit` takes. None means 1 / n_components.
        topic_word_prior: η, likewise.
        max_iter: The most passes in `fit`, which stops sooner once it has converged.
        effort: More gives better topics and takes longer.
        verbose: Whether to draw a progress bar.
        random_state: An int is the `seed` of `ldavi.fit`.

    The other parameters tune scikit-learn's own optimiser. They are accepted, and have no effect.

    Attributes:
        components_: λ, (topics, words). A copy: changing it leaves the fit as it is.
        model_: The `TopicModel`, for the diagnostics. See also `to_model`.
        doc_topic_prior_, topic_word_prior_: The priors used, or learned.
        n_iter_: The passes of the latest fit.
        bound_: exp(-F[q] / tokens) of the latest fit: as in scikit-learn, a perplexity.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: Any = None,
        topic_word_prior: Any = None,
        max_iter: int = defaults.MAX_PASSES,
        effort: float = defaults.EFFORT,
        verbose: int = 0,
        random_state: Any = None,
        learning_method: str = "batch",
        learning_decay: float = 0.7,
        learning_offset: float = 10.0,
        batch_size: int = 128,
        evaluate_every: int = -1,
        total_samples: float = 1e6,
        perp_tol: float = 0.1,
        mean_change_tol: float = 1e-3,
        max_doc_update_iter: int = 100,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.effort = effort
        self.verbose = verbose
        self.random_state = random_state
        self.learning_method = learning_method
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.batch_size = batch_size
        self.evaluate_every = evaluate_every
        self.total_samples = total_samples
        self.perp_tol = perp_tol
        self.mean_change_tol = mean_change_tol
        self.max_doc_update_iter = max_doc_update_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the topics afresh. `y` is ignored."""
        return self._fit(X, max_passes=checks.count("max_iter", self.max_iter))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more documents, with the topics so far as the prior (`TopicModel.update`).

        Alone, that would freeze whatever the first small batch suggested. So a stream's first
        `MAX_KEPT` entries are kept, and fitted again together whenever they have grown by half.
        """
        if not hasattr(self, "model_"):
            self._fit(X)
            self._kept = [self._read(X)[0].counts.copy()]
            return self
        corpus, _ = self._read(X)
        if not corpus.num_tokens:
            return self
        kept = self._kept and [*self._kept, corpus.counts.copy()]
        if kept and sum(part.nnz for part in kept) >= 1.5 * kept[0].nnz:
            kept = [sparse.vstack(kept, format="csr")]
            corpus = Corpus.from_counts(kept[0], corpus.vocabulary)
            model = self._model_of(corpus, init=self.model_)
            kept = kept if kept[0].nnz < MAX_KEPT / 1.5 else []
        else:
            model = self.model_.update(corpus, **self._settings())
        self._kept = kept
        return self._keep(model, corpus)

    def transform(self, X: Any, *, normalize: bool = True) -> np.ndarray:
        """Each document's topic mix E_q[θ], or γ if `normalize` is false."""
        corpus, dtype = self._read(X)
        if normalize:
            return self.model_.infer(corpus).astype(dtype)
        return self.model_.fixed_topics.infer(corpus).astype(dtype)

    def fit_transform(self, X: Any, y: Any = None, *, normalize: bool = True) -> np.ndarray:
        """`fit`, then `transform`."""
        return self.fit(X).transform(X, normalize=normalize)

    def score(self, X: Any, y: Any = None) -> float:
        """The log-likelihood of half of each document given the rest, in nats. Higher is better.

        No prior on the topics is charged, so it can choose `n_components` in a grid search.
        """
        tokens = self._whole_tokens(X)
        return float(diagnostics.heldout_log_likelihood(self.model_, tokens).log_likelihood.sum())

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """exp(-`score` per scored token). Lower is better. `sub_sampling` has no effect."""
        tokens = self._whole_tokens(X)
        return diagnostics.perplexity(self.model_, tokens)

    def to_model(self, vocabulary: Any) -> TopicModel:
        """`model_` with its words named by a list or by the fitted `CountVectorizer`.

        A vectoriser with its own way of finding words becomes the model's tokenizer.
        """
        check_is_fitted(self)
        named = Corpus.from_counts(sparse.csr_array((1, self.n_features_in_)), vocabulary)
        return replace(self.model_, vocabulary=named.vocabulary, preprocessing=_rules(vocabulary))

    @property
    def exp_dirichlet_component_(self) -> np.ndarray:
        """exp E_q[log φ], (topics, words)."""
        return np.exp(information.dirichlet_expected_log(self.model_.topic_word_concentration))

    @property
    def _n_features_out(self) -> int:
        return self.model_.num_topics

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no documents."""
        return {k: [] if k == "_kept" else v for k, v in super().__getstate__().items()}

    def _fit(self, X: Any, **settings: Any) -> Self:
        corpus, self._dtype = self._read(X, reset=True)
        self.random_state_ = check_random_state(self.random_state)
        model = self._model_of(corpus, **settings)
        self.n_batch_iter_, self._kept = 1, []
        return self._keep(model, corpus)

    def _model_of(self, corpus: Corpus, **settings: Any) -> TopicModel:
        num_topics = checks.count("n_components", self.n_components)
        alpha, eta = (
            1 / num_topics if prior is None else prior
            for prior in (self.doc_topic_prior, self.topic_word_prior)
        )
        model = fit(corpus, num_topics, alpha=alpha, eta=eta, **self._settings(), **settings)
        self.doc_topic_prior_ = alpha if isinstance(alpha, float | int) else np.array(model.alpha)
        self.topic_word_prior_ = np.array(model.eta)[()]
        return model

    def _keep(self, model: TopicModel, corpus: Corpus) -> Self:
        self.model_ = model
        self.components_: np.ndarray = model.topic_word_concentration.astype(self._dtype)
        self.n_iter_ = len(model.trace)
        self.n_batch_iter_ += self.n_iter_
        self.bound_ = float(np.exp(-model.trace.elbo[-1] / corpus.num_tokens))
        return self

    def _settings(self) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = self.random_state_.randint(2**31 - 1)
        return {"seed": seed, "effort": self.effort, "progress": bool(self.verbose)}

    def _read(self, X: Any, reset: bool = False) -> tuple[Corpus, type]:
        """X as a corpus, and the type of the results for it."""
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, reset=reset, accept_sparse="csr")
        check_non_negative(X, type(self).__name__)
        corpus = Corpus.from_counts(X, getattr(self, "feature_names_in_", None))
        return corpus, np.float32 if X.dtype == np.float32 else np.float64

    def _whole_tokens(self, X: Any) -> Corpus:
        """A fraction f of a token counts as one token with probability f, by a fixed seed."""
        corpus, _ = self._read(X)
        counts = corpus.counts.astype(np.float64)
        whole, fraction = np.divmod(counts.data, 1)
        counts.data = whole + (np.random.default_rng(0).random(counts.nnz) < fraction)
        return Corpus.from_counts(counts, corpus.vocabulary)


class LatentDirichletAllocation(LDA):
    """`LDA` under scikit-learn's name, which `make_pipeline` and the feature names repeat."""


def _rules(vectorizer: Any) -> Preprocessing | None:
    """None where ldavi's tokeniser can stand in, so that a saved model can still read text."""
    usual = CountVectorizer()
    if isinstance(vectorizer, CountVectorizer) and any(
        getattr(vectorizer, name) != getattr(usual, name) for name in SPLITTING
    ):
        return Preprocessing("custom", function=vectorizer.build_analyzer())
    return None
