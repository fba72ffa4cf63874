"""OFDM channel estimators, behind one interface."""

from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.choice import METHODS, EstimatorLike, estimator_for
from neuralphy.ofdm.estimators.classical import LMMSE, LeastSquares
from neuralphy.ofdm.estimators.mixture import MixtureEstimator
from neuralphy.ofdm.estimators.paper import PaperEstimator

__all__ = [
    "LMMSE",
    "METHODS",
    "Estimator",
    "EstimatorLike",
    "LeastSquares",
    "MixtureEstimator",
    "PaperEstimator",
    "estimator_for",
]
