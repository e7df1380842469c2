"""Logistic regression on named features, stored as plain numbers."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

type Features = Mapping[str, np.ndarray]  # each has one value per text
_FOLD_COUNT = 10


@dataclasses.dataclass(frozen=True)
class LogisticModel:
    coefficients: dict[str, float]
    intercept: float

    @classmethod
    def fit(cls, features: Features, labels: np.ndarray, balanced: bool = False) -> Self:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        matrix = np.column_stack(list(features.values())).astype(float)
        scaler = StandardScaler().fit(matrix)
        model = LogisticRegression(class_weight="balanced" if balanced else None, max_iter=1000)
        model.fit(scaler.transform(matrix), labels)
        coefficients = model.coef_[0] / scaler.scale_
        intercept = float(model.intercept_[0] - coefficients @ scaler.mean_)
        return cls(dict(zip(features, coefficients.tolist(), strict=True)), intercept)

    def predict_logits(self, features: Features) -> np.ndarray:
        terms = [value * features[name].astype(float) for name, value in self.coefficients.items()]
        return np.asarray(self.intercept + np.sum(terms, axis=0))


def predict_out_of_fold(
    fit: Callable[[Features, np.ndarray], LogisticModel],
    features: Features,
    labels: np.ndarray,
    sources: np.ndarray,
) -> np.ndarray:
    """Returns each text's logit from a model fitted on no text of its source."""
    from sklearn.model_selection import StratifiedGroupKFold

    logits = np.zeros(len(labels))
    fold_count = min(_FOLD_COUNT, len(set(sources)), int(np.bincount(labels).min()))
    if fold_count < 2:
        return logits
    for train, held_out in StratifiedGroupKFold(fold_count).split(labels, labels, sources):
        if len(set(labels[train])) == 2:
            model = fit({name: x[train] for name, x in features.items()}, labels[train])
            logits[held_out] = model.predict_logits({n: x[held_out] for n, x in features.items()})
    return logits
