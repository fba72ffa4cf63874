"""Runs the compiled USRP examples with simulated radios in gr-uhd's place."""

import importlib
import os
import sys

import numpy as np
import pytest
from gnuradio import uhd
from PyQt5 import Qt

from neuralphy import channels
from support.flowgraphs import running, wait_until
from support.usrp import Radios, UsrpSink, UsrpSource


def example(name, samples=(), **settings):
    uhd.usrp_sink = lambda arguments, stream, length_key: UsrpSink(length_key)
    uhd.usrp_source = lambda arguments, stream: UsrpSource(samples)
    module = importlib.import_module(name)
    return getattr(module, name)(**settings)


def main():
    named = {"device": "type=b200", "frequency": 9e8}
    uhd.usrp_sink = uhd.usrp_source = None  # No radio may be opened before the check.
    for name in sys.argv[1:]:
        with pytest.raises(SystemExit, match="Set device"):
            getattr(importlib.import_module(name), name)(device="type=b200")

    sending = example("usrp_ofdm_transmitter", **named)
    with running(sending):
        wait_until(lambda: len(sending.usrp_out.bursts) >= 3)
    assert sending.usrp_out.gain == 0
    assert not {"tG", "tP"} & set(sending.usrp_out.faults)
    receiving = example("usrp_ofdm_receiver", Radios()(sending.usrp_out.air()), **named)
    with running(receiving):
        wait_until(lambda: receiving.receiver.counters.delivered == len(sending.usrp_out.bursts))

    sending = example("usrp_adaptive_receiver", **named)
    with running(sending):
        wait_until(lambda: sending.usrp_out.nitems_read(0) > 400_000)
    sent = np.concatenate(sending.usrp_out.unfinished)[:400_000]
    one_usrp = Radios(gain=0.2, carrier_offset=0, clock_ppm=0, phase_step=0, dc=0)
    driven = channels.parse("gain(8), rapp, gain(-8), rotation(130)")(sent, 0)
    receiving = example("usrp_adaptive_receiver", one_usrp(driven), **named)
    with running(receiving):
        wait_until(lambda: receiving.usrp_in.nitems_written(0) > 400_000)
    print(f"GMI {receiving.adaptive.held_out_gmi():.1f}", flush=True)


if __name__ == "__main__":
    application = Qt.QApplication([])
    main()
    os._exit(0)  # Qt's widgets and GNU Radio's blocks cannot be torn down in just any order.
