"""Monte Carlo sweeps against SNR, on this machine's cores or on a Dask cluster."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.evaluate.coded_trial import CodedTrial
    from neuralphy.evaluate.estimator_trial import EstimatorTrial
    from neuralphy.evaluate.link_trial import LinkTrial
    from neuralphy.evaluate.modem_trial import ModemTrial
    from neuralphy.evaluate.results import Point, write_csv
    from neuralphy.evaluate.sweeping import sweep
    from neuralphy.evaluate.trial import Trial

__all__ = [
    "CodedTrial",
    "EstimatorTrial",
    "LinkTrial",
    "ModemTrial",
    "Point",
    "Trial",
    "sweep",
    "write_csv",
]
# A worker imports its own kind of trial and no more.
__getattr__ = exports(
    __name__,
    {
        "CodedTrial": "coded_trial",
        "EstimatorTrial": "estimator_trial",
        "LinkTrial": "link_trial",
        "ModemTrial": "modem_trial",
        "Point": "results",
        "Trial": "trial",
        "sweep": "sweeping",
        "write_csv": "results",
    },
)
