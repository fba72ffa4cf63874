from pathlib import Path

import pytest
from gnuradio import soapy

from support.commands import neuralphy
from support.soapy import SoapySink, SoapySource


@pytest.fixture
def radios(monkeypatch):
    """Puts simulated radios in gr-soapy's place, and lists those that are opened."""
    opened = []

    def keep(radio):
        opened.append(radio)
        return radio

    monkeypatch.setattr(soapy, "sink", lambda *arguments: keep(SoapySink(*arguments)))
    monkeypatch.setattr(soapy, "source", lambda device, *_: keep(SoapySource(device, opened[0])))
    return opened


@pytest.mark.parametrize(
    ("sender", "receiver", "rate", "rates"),
    [("hackrf", "rtlsdr", 1e6, [3e6, 2.4e6]), ("driver=plutosdr", "hackrf", 2e6, [4.8e6, 5e6])],
)
def test_a_file_crosses_radios_that_run_beside_the_link(
    sent, radios, sender, receiver, rate, rates
):
    link = "--frequency", 915e6, "--rate", rate, "--modem", "qam-16"
    assert neuralphy("tx", "sent", "--to", f"soapy:{sender}", *link).code == 0
    result = neuralphy("rx", "got", "--from", f"soapy:{receiver}", *link, "--timeout", 60)
    assert result.code == 0, result.err
    assert Path("got").read_bytes() == sent
    sink, source = radios
    assert (sink.gain, sink.faults, source.automatic_gain) == (0, [], False)
    assert [radio.rate for radio in radios] == rates
    assert all(abs(radio.frequency - 915e6) > rate / 2 for radio in radios)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("soapy:hackrf", "needs --frequency"),
        ("soapy --freq 9e8", "soapy:driver=NAME"),
        ("soapy:driver=absent --freq 9e8", "no SoapySDR radio could be opened"),
        ("soapy:rtlsdr --freq 9e8", "Only 0 channels"),
        ("soapy:plutosdr --freq 1e8", "frequency runs from 3.25e+08 to 3.8e+09 Hz"),
        ("soapy:hackrf --freq 9e8 --gain 70", "gain runs from 0 to 61 dB"),
        ("soapy:hackrf --freq 9e8 --rate 25e6", "highest rate is 20000000"),
        ("soapy:hackrf --freq 9e8 --antenna B", "antennas are TX/RX"),
    ],
)
def test_a_setting_that_the_radio_lacks_is_refused(sent, radios, options, message):
    result = neuralphy("tx", "sent", "--to", *options.split())
    assert (result.code, [radio.bursts for radio in radios if radio.bursts]) == (1, [])
    assert message in result.err


@pytest.mark.parametrize(
    ("driver", "parts"), [("lime", {"RF": 2.449e9, "BB": -12e6}), ("hackrf", {"RF": 2.437e9})]
)
def test_wifi_is_beside_the_oscillator_of_a_radio_with_a_mixer(sent, radios, driver, parts):
    link = "--frequency", 2.437e9, "--waveform", "wifi", "--data-rate", 54
    assert neuralphy("tx", "sent", "--to", f"soapy:{driver}", *link).code == 0
    assert (radios[0].rate, radios[0].parts) == (20e6, parts)
