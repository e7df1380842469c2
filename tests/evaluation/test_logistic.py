import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mgc_jax.evaluation.logistic import LogisticModel, predict_out_of_fold


def test_stored_coefficients_give_scikit_learn_probabilities():
    table = np.random.default_rng(0).normal([5, -2], [0.1, 9], (40, 2))
    labels, features = table[:, 0] > 5, {"a": table[:, 0], "b": table[:, 1]}
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(table, labels)
    actual = expit(LogisticModel.fit(features, labels).predict_logits(features))
    np.testing.assert_allclose(actual, peer.predict_proba(table)[:, 1])


def test_out_of_fold_logits_cannot_memorise_a_source():
    sources = np.arange(60) // 2
    labels = sources % 2
    features = {str(source): sources == source for source in range(30)}
    assert ((LogisticModel.fit(features, labels).predict_logits(features) > 0) == labels).all()
    logits = predict_out_of_fold(LogisticModel.fit, features, labels, sources)
    assert expit(logits) == pytest.approx(0.5, abs=0.1)
