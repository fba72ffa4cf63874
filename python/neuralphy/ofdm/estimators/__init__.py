"""OFDM channel estimators, behind one interface."""

from neuralphy.ofdm.estimators.base import Estimator
from neuralphy.ofdm.estimators.choice import (
    METHODS,
    EstimatorLike,
    estimator_for,
    time_frequency_estimator,
)
from neuralphy.ofdm.estimators.classical import LMMSE, LeastSquares
from neuralphy.ofdm.estimators.mixture import MixtureEstimator
from neuralphy.ofdm.estimators.paper import PaperEstimator
from neuralphy.ofdm.estimators.time_frequency import (
    ChannelEstimate,
    FixedWiener,
    LearnedWiener,
    LocalLeastSquares,
    TimeFrequencyEstimator,
)

__all__ = [
    "LMMSE",
    "METHODS",
    "ChannelEstimate",
    "Estimator",
    "EstimatorLike",
    "FixedWiener",
    "LearnedWiener",
    "LeastSquares",
    "LocalLeastSquares",
    "MixtureEstimator",
    "PaperEstimator",
    "TimeFrequencyEstimator",
    "estimator_for",
    "time_frequency_estimator",
]
