"""`neuralphy doctor`."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import click

from neuralphy import __version__


@dataclass(frozen=True)
class Check:
    name: str
    probe: str
    """Python that prints what is installed. It runs apart, since a bad library may crash it."""
    remedy: str
    optional: bool = False


def _package(name: str, module: str, optional: bool = False) -> Check:
    probe = f"import {module} as m; print(getattr(m, '__version__', 'installed'))"
    return Check(name, probe, f"{sys.executable} -m pip install '{name}'", optional)


def _checks() -> Iterator[Check]:
    yield Check(
        "GNU Radio",
        "from gnuradio import gr, blocks; v = gr.version().lstrip('v');"
        "assert v.startswith('3.10'), 'version ' + v + ' is not 3.10'; print(v, 'in', gr.prefix())",
        "install GNU Radio 3.10, and use its Python or a venv made from that with "
        "--system-site-packages; `./run` does both",
    )
    yield Check(
        "NumPy",
        "import numpy, importlib.util as u\n"
        "if u.find_spec('gnuradio'): import pmt; from gnuradio import gr\n"
        "print(numpy.__version__)",
        "GNU Radio needs the NumPy that it was built with: "
        f"{sys.executable} -m pip uninstall numpy, which uncovers the system's",
    )
    yield Check(
        "kernels",
        "from neuralphy import _native; print(_native.instruction_sets()[-1])",
        "build gr-neuralphy again with this Python",
    )
    yield Check(
        "gr-fec",
        "from gnuradio import fec; print('installed')",
        "with conda, install libopenblas",
    )
    yield Check(
        "Companion",
        "from neuralphy.installation import *; gnuradio_program('gnuradio-companion'); import gi;"
        "gi.require_version('Gtk', '3.0'); print('our blocks are in', grc_blocks_folder())",
        "install gir1.2-gtk-3.0 (Debian, Ubuntu) or gnuradio-grc (conda)",
    )
    yield Check(
        "Qt sinks",
        "from PyQt5 import QtWidgets; from gnuradio import qtgui;"
        "app = QtWidgets.QApplication(['', '-platform', 'offscreen']);"
        "qtgui.const_sink_c(16, '', 1); print('installed')",
        "with conda, install 'qwt=6.3.0=*_0', since later builds are for Qt 6",
    )
    yield Check(
        "gr-uhd",
        "from gnuradio import uhd; print(uhd.get_version_string())",
        "for a USRP, install GNU Radio with UHD",
        optional=True,
    )
    yield Check(
        "gr-soapy",
        "from gnuradio import soapy; print('installed')",
        "for a HackRF, Pluto, LimeSDR, bladeRF or RTL-SDR, install GNU Radio with SoapySDR",
        optional=True,
    )
    for name in ("scipy", "pandas", "matplotlib", "safetensors", "sigmf", "onnxruntime", "torch"):
        yield _package(name, name)
    yield _package("dask[distributed]", "distributed", optional=True)


def _run(check: Check) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            [sys.executable, "-c", check.probe], capture_output=True, text=True, timeout=120
        )
    except subprocess.TimeoutExpired:
        return False, "it did not load within two minutes"
    lines = (done.stderr if done.returncode else done.stdout).strip().splitlines()
    return done.returncode == 0, lines[-1] if lines else f"it crashed with code {done.returncode}"


@click.command()
def command() -> None:
    """Say what is installed, what is wrong, and how to mend it. No radio is looked for."""
    click.echo(f"gr-neuralphy {__version__} on Python {sys.version.split()[0]}, {sys.executable}")
    checks, broken = list(_checks()), False
    with ThreadPoolExecutor(4) as pool:
        for check, (works, detail) in zip(checks, pool.map(_run, checks), strict=True):
            state = "ok" if works else "absent" if check.optional else "BROKEN"
            click.echo(f"  {state:<7} {check.name:<18} {detail}")
            if not works:
                click.echo(f"          To mend it: {check.remedy}")
                broken |= not check.optional
    sys.exit(broken)
