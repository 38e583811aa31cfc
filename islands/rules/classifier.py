"""`RuleSetClassifier`: the scikit-learn face of the rule learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from deap import base
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from islands.evolution.migration import Migration, Topology, as_migration
from islands.rules import inputs, storage
from islands.rules.genome import RuleSet
from islands.rules.inputs import Name
from islands.rules.model import RuleList, deciding_rules
from islands.rules.search import Engine, Search
from islands.rules.settings import settings_for
from islands.rules.training_data import Training
from islands.runs.fingerprint import digest
from islands.runtime.ranks.connect import connect, join_early
from islands.runtime.ranks.consistency import require_same
from islands.runtime.ranks.rank_group import Team
from islands.validation import check_count, is_number

join_early()

_SETTINGS = ("max_rules", "simplicity", "fitness", "population_size", "generations", "patience", "bins", "strata")


class RuleSetClassifier(ClassifierMixin, BaseEstimator):
    """Classify with a short, ordered list of IF-THEN rules, learned by evolution.

    The features may be numbers, strings, categories or booleans, with missing values. The first rule that matches a row
    predicts its class. Under MPI, `fit` is collective and each rank is an island. See :doc:`/rules`.

    Parameters
    ----------
    preset : {"default", "slides"}, default="default"
        The algorithm, and the values of the parameters left at None. ``"slides"`` is a genetic algorithm without local
        search.
    max_rules : int, default=100
        Maximum number of rules, including the default rule.
    simplicity : float, default=1.0
        Multiplies the complexity penalty on rules and conditions. A higher value gives fewer of them.
    fitness : {"entropy", "mdl", "accuracy"} or None, default=None
        The cost function of a rule list. None is ``"entropy"``, or ``"mdl"`` for the slides preset.
    population_size : int or None, default=None
        Members per island. None is 24, or 300 for the slides preset.
    generations : int or None, default=None
        Maximum number of generations. None is 200, or 100 for the slides preset.
    patience : int or None, default=None
        Stop after this many generations without an improvement, scaled up if the best list has more than five rules.
        None is 15, or no limit for the slides preset.
    bins : int or None, default=None
        Maximum number of intervals per numeric feature, from 2 to 255. None is 48, or 5 for the slides preset.
    strata : int or None, default=None
        Number of stratified subsets of the rows, which the generations use in turn. None is one per 40,000 distinct
        rows, or 2 for the slides preset.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class. ``"balanced"`` is inversely proportional to the class frequencies.
    random_state : int, RandomState or None, default=None
        Seed of the search. A seeded fit is reproducible on one rank.
    comm : mpi4py communicator, "self" or None, default=None
        The ranks that make this call together. None is every launched rank, and ``"self"`` is this rank alone.
    arities : sequence of int or None, default=None
        Numbers of parents per crossover, assigned to the ranks cyclically. None uses those from 2 to 6 that the
        crossover supports.
    migration : Migration, str or callable, default="ring"
        A migration policy, or a topology as a name or a function. Its interval counts generations.
    toolbox : deap.base.Toolbox or None, default=None
        Operators that replace those of the preset.

    Attributes
    ----------
    rules_ : tuple of Rule
        The rules in order, with the default rule last. Printing it shows one rule per line.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. Only set if they are all strings.

    Examples
    --------
    >>> import pandas as pd
    >>> from islands import RuleSetClassifier
    >>> X = pd.DataFrame({"color": ["red", "green", "blue"] * 20})
    >>> model = RuleSetClassifier(random_state=0).fit(X, X["color"] == "red")
    >>> model.predict(X.head(3)).tolist()
    [True, False, False]
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        max_rules: int = 100,
        simplicity: float = 1.0,
        fitness: str | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        patience: int | None = None,
        bins: int | None = None,
        strata: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        comm: Any = None,
        arities: Sequence[int] | None = None,
        migration: Migration | str | Topology = "ring",
        toolbox: base.Toolbox | None = None,
    ) -> None:
        self.preset = preset
        self.max_rules = max_rules
        self.simplicity = simplicity
        self.fitness = fitness
        self.population_size = population_size
        self.generations = generations
        self.patience = patience
        self.bins = bins
        self.strata = strata
        self.class_weight = class_weight
        self.random_state = random_state
        self.comm = comm
        self.arities = arities
        self.migration = migration
        self.toolbox = toolbox

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules from `X` and `y`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The training data: numbers, strings, categories or booleans, which may be missing.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights. Integers with a mean of at most 5 count as repeated rows. Others are scaled to a mean of 1.

        Returns
        -------
        RuleSetClassifier
            This instance, fitted.

        Raises
        ------
        ValueError
            If a parameter is invalid, `X` has dates, or `y` is continuous or has missing labels.
        ProblemMismatchError
            If the ranks have different data or parameters.
        """
        # The products are far too small to gain from threads, and ranks would fight over the cores.
        with Team(connect(self.comm)) as team, threadpool_limits(1, "blas"):
            self._fit(team, X, y, sample_weight)
        return self

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Find the first rule that matches each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`. Named columns may be in any order.

        Returns
        -------
        ndarray of int of shape (n_samples,)
            The index of that rule in ``rules_``.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model is not fitted.
        ValueError
            If the columns of `X` differ from those seen in `fit`.
        """
        check_is_fitted(self)
        given = inputs.columns(inputs.read_table(X))
        if not (hasattr(X, "columns") and given.keys() == set(self._columns)):
            validate_data(self, _header(list(given)), skip_check_array=True, reset=False)
            if _are_named(list(given)) and _are_named(self._columns):
                raise ValueError(f"X has the columns {list(given)}, but the rules were fitted on {self._columns}.")
            given = dict(zip(self._columns, given.values(), strict=True))
        return deciding_rules([rule.conditions for rule in self.rules_], given)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict the class probabilities of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`. Named columns may be in any order.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The smoothed class frequencies in the training rows of the first matching rule, in ``classes_`` order.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model is not fitted.
        ValueError
            If the columns of `X` differ from those seen in `fit`.
        """
        places = self.apply(X)
        return np.array([rule.probabilities for rule in self.rules_])[places]

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`. Named columns may be in any order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The class of the first matching rule.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model is not fitted.
        ValueError
            If the columns of `X` differ from those seen in `fit`.
        """
        places = self.apply(X)
        classes = self.classes_.tolist()
        return self.classes_[[classes.index(rule.prediction) for rule in self.rules_]][places]

    def to_json(self) -> str:
        """Serialize the fitted model as JSON.

        Returns
        -------
        str
            The column names, classes and rules. The constructor's parameters are not included.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the model is not fitted.
        """
        check_is_fitted(self)
        return storage.dumps(storage.Stored(self._columns, self.classes_.tolist(), self.rules_))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Load a fitted model from JSON, without executing any code.

        Parameters
        ----------
        text : str or bytes
            The output of `to_json`.

        Returns
        -------
        RuleSetClassifier
            A fitted model whose constructor parameters have their defaults.

        Raises
        ------
        ValueError
            If `text` is not a valid rule set, or has an unsupported version.
        """
        model = cls()
        columns, classes, rules = storage.loads(text)
        model._become(columns, np.array(classes, dtype=object if isinstance(classes[0], str) else None), rules)
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rules_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _fit(self, team: Team, X: Any, y: Any, sample_weight: Any) -> None:
        settings = team.everywhere(lambda: settings_for(self.preset, **{n: getattr(self, n) for n in _SETTINGS}))
        team.everywhere(self._check_options)
        table = team.everywhere(lambda: inputs.read_table(X))
        training = team.everywhere(lambda: Training(table, y, sample_weight, self.class_weight, settings))
        if team.size > 1:
            ours = training.fingerprint() | {"the options": digest(vars(settings))}
            require_same(team, ours, ' For a model per rank, pass comm="self".')
        seed = team.on_root(lambda: int(check_random_state(self.random_state).randint(2**31)))
        if training.is_trivial:
            rule_set = RuleSet((), int(training.totals.argmax()))
        else:
            rule_set = team.everywhere(lambda: Search(training, settings, self._build_engine(seed))).run(team)
        self._become(list(inputs.columns(table)), training.classes, training.describe(rule_set))

    def _check_options(self) -> None:
        """Check the options that `Settings` lacks, also for data that needs no search."""
        seed = self.random_state
        is_integer_seed = is_number(seed) and isinstance(seed, Integral) and 0 <= int(seed) < 2**32
        if not (is_integer_seed or isinstance(seed, np.random.RandomState | None)):
            raise ValueError(f"random_state must be None, an integer in [0, 2**32) or a RandomState, got {seed!r}.")
        if not (isinstance(self.migration, Migration | str | Mapping) or callable(self.migration)):
            raise ValueError(f"migration must be a Migration, a topology name or a function, got {self.migration!r}.")
        if self.arities is not None:
            for arity in np.atleast_1d(np.array(self.arities, dtype=object)).tolist() or [self.arities]:
                check_count("each of arities", arity, least=2)
        self._build_engine(seed=0)

    def _build_engine(self, seed: int) -> Engine:
        return Engine(self.arities, as_migration(self.migration), self.toolbox, seed)

    def _become(self, columns: list[Name], classes: NDArray[Any], rules: RuleList) -> None:
        validate_data(self, _header(columns), skip_check_array=True)
        self._columns, self.classes_, self.rules_ = columns, classes, rules


def _header(columns: list[Name]) -> pd.DataFrame:
    """What scikit-learn needs to see of a table. It knows column names only if all are text."""
    named = all(isinstance(name, str) for name in columns)
    return pd.DataFrame(columns=columns if named else range(len(columns)))


def _are_named(columns: list[Name]) -> bool:
    return columns != list(range(len(columns)))
