import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from mgc_jax import Detector
from tests.fakes import read_smoke_split


def test_scores_match_scikit_learn_tf_idf(ngram):
    options = dict(lowercase=False, sublinear_tf=True, min_df=2)
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **options)
    characters = TfidfVectorizer(ngram_range=(1, 4), analyzer="char", **options)
    peer = make_pipeline(
        make_union(words, characters, FunctionTransformer(lambda texts: np.ones((len(texts), 1)))),
        LogisticRegression(alpha=0.1, fit_intercept=False, tol=1e-8),
    )
    texts, _ = read_smoke_split("test")
    expected = peer.fit(*read_smoke_split("train")).predict_proba(texts)[:, 1]
    np.testing.assert_allclose(Detector.load(ngram).score(texts), expected, atol=0.005)
