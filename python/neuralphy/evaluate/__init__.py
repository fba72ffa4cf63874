"""Monte Carlo sweeps against SNR, on this machine's cores or on a Dask cluster."""

from typing import TYPE_CHECKING

from neuralphy.lazy import exports

if TYPE_CHECKING:
    from neuralphy.evaluate.modem_trial import ModemTrial
    from neuralphy.evaluate.ofdm_trials import EstimatorTrial, LinkTrial
    from neuralphy.evaluate.results import Point, write_csv
    from neuralphy.evaluate.sweeping import sweep
    from neuralphy.evaluate.trial import Trial

__all__ = ["EstimatorTrial", "LinkTrial", "ModemTrial", "Point", "Trial", "sweep", "write_csv"]
# A worker imports its own kind of trial and no more.
__getattr__ = exports(
    __name__,
    {
        "EstimatorTrial": "ofdm_trials",
        "LinkTrial": "ofdm_trials",
        "ModemTrial": "modem_trial",
        "Point": "results",
        "Trial": "trial",
        "sweep": "sweeping",
        "write_csv": "results",
    },
)
