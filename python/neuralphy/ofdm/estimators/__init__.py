"""OFDM channel estimators, behind one interface."""

from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.choice import METHODS, EstimatorLike, estimator_for
from neuralphy.ofdm.estimators.classical import LMMSE, LeastSquares

__all__ = ["LMMSE", "METHODS", "Estimator", "EstimatorLike", "LeastSquares", "estimator_for"]
