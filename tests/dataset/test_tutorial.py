"""docs/neural-receiver.md, step by step as it is printed, but with fewer packets."""

import csv
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import yaml

from support.commands import neuralphy, python
from support.data import ROOT

PAGE = (ROOT / "docs" / "neural-receiver.md").read_text()
FILES = dict(re.findall(r"Save this as `(\S+)`.*?```python\n(.*?)```", PAGE, re.DOTALL))
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
SHORTER = {"--packets 2000": "--packets 200", "16:31:3 --limit 1000": "24 --limit 60 --jobs 1"}

RUN_FLOWGRAPH = """
import runpy, time
from PyQt5 import QtWidgets

application = QtWidgets.QApplication(["tutorial", "-platform", "offscreen"])
flowgraph = runpy.run_path("dataset_link.py")["dataset_link"]()
flowgraph.throttle.set_sample_rate(1e6)
flowgraph.start()
while min(flowgraph.built_in.score.sent, flowgraph.yours.score.sent) < 60:
    time.sleep(0.02)
flowgraph.stop()
flowgraph.wait()
print("gain", flowgraph.yours.score.gmi - flowgraph.built_in.score.gmi)
"""


def test_it_takes_under_40_lines_besides_the_network():
    assert len(FILES) == PAGE.count("```python") == 3
    assert len((COMMANDS + FILES["air.py"] + FILES["learn.py"]).splitlines()) < 40


def gain_in_grc(path):
    """What the page has the reader do in Companion, which runs a flowgraph in its own folder."""
    flowgraph = yaml.safe_load(path.read_text())
    (yours,) = (block for block in flowgraph["blocks"] if block["name"] == "yours")
    yours["parameters"]["modem"] = "mine.safetensors"
    path.write_text(yaml.safe_dump(flowgraph))
    compiled = python("-m", "neuralphy", "grcc", path)
    assert compiled.code == 0, compiled.out + compiled.err
    environment = os.environ | {"XDG_CONFIG_HOME": str(Path.cwd())}  # Qt saves window sizes.
    result = python("-c", RUN_FLOWGRAPH, env=environment)
    assert result.code == 0, result.err
    return float(re.search(r"^gain (\S+)", result.out, re.MULTILINE)[1])


@pytest.mark.timeout(300)
@pytest.mark.filterwarnings("error::neuralphy.importing.role.NetworkWarning")
def test_the_network_beats_the_built_in_receiver_at_every_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    commands, reports, gains = COMMANDS.replace("\\\n", ""), [], []
    for full, short in SHORTER.items():
        assert full in commands
        commands = commands.replace(full, short)

    for program, *arguments in map(shlex.split, commands.splitlines()):
        if program == "python":
            runpy.run_path(*arguments)
            sys.modules.pop("network", None)
        elif arguments[0] == "companion":
            gains.append(gain_in_grc(Path(arguments[1])))
        else:
            result = neuralphy(*arguments)
            assert result.code == 0, result.err
            reports += re.findall(r"BLER (\S+) .* GMI (\S+)", result.err)[-1:]

    _, (built_in_bler, built_in_gmi), (bler, gmi) = ([*map(float, each)] for each in reports)
    assert bler < built_in_bler
    assert min(gmi - built_in_gmi, *gains) > 0.15
    with Path("bler.csv").open() as table:
        built_in, mine = (float(row["value"]) for row in csv.DictReader(table))
    assert mine < built_in
    assert Path("bler.png").exists()
