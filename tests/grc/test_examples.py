import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import neuralphy
from neuralphy import wifi
from neuralphy.link import Transmitter
from support.commands import python
from support.data import ROOT

HERE = Path(__file__).parent
EXAMPLES = sorted((ROOT / "examples").rglob("*.grc"))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The generated programs, compiled outside the checkout with no help in finding our blocks."""
    folder = tmp_path_factory.mktemp("examples")
    environment = {key: value for key, value in os.environ.items() if key != "GRC_BLOCKS_PATH"}
    paths = [f"examples/{path.name}" for path in EXAMPLES]  # These work from any folder.
    result = python("-m", "neuralphy", "grcc", "-o", folder, *paths, cwd=folder, env=environment)
    assert result.code == 0, result.out + result.err
    return folder


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_compiles_and_says_what_to_try(compiled, path):
    compile((compiled / f"{path.stem}.py").read_text(), path.stem, "exec")
    assert len(yaml.safe_load(path.read_text())["options"]["parameters"]["comment"]) > 40
    assert ("id: uhd_" in path.read_text()) == path.stem.startswith("usrp_")


def test_the_loopback_prints_its_text(compiled):
    assert "Hello from a learned link!\n" in python("loopback.py", cwd=compiled).out


@pytest.mark.parametrize("model_folder", ["started", "flowgraph"])
def test_a_relative_model_path_is_found_wherever_the_flowgraph_runs(tmp_path, model_folder):
    folders = {name: tmp_path / f"{name}'s folder" for name in ("started", "flowgraph")}
    for folder in folders.values():
        folder.mkdir()
    neuralphy.load("16psk").save(folders[model_folder] / "mine.safetensors")
    text = next(path for path in EXAMPLES if path.stem == "loopback").read_text()
    flowgraph = folders["flowgraph"] / "loopback.grc"
    flowgraph.write_text(text.replace("model: qam-16", "model: mine.safetensors"))
    result = python("-m", "neuralphy", "grcc", "-o", tmp_path, flowgraph, cwd=folders["started"])
    assert result.code == 0, result.out + result.err
    assert (tmp_path / "loopback.py").read_text().count("look_for_models_in") == 1
    assert "Hello from a learned link!\n" in python("loopback.py", cwd=tmp_path).out


def test_the_command_lists_the_examples_and_copies_one_without_overwriting(tmp_path):
    def examples(*arguments):
        return python("-m", "neuralphy", "examples", *arguments, cwd=tmp_path)

    listed = [line.split()[0] for line in examples().out.splitlines() if line.startswith(" ")]
    assert listed == [path.stem for path in EXAMPLES]
    assert examples("loopback").code == 0
    assert (tmp_path / "loopback.grc").read_text() == EXAMPLES[listed.index("loopback")].read_text()
    assert "already exists" in examples("awgn_link", "loopback.grc").err
    assert [path.name for path in tmp_path.iterdir()] == ["loopback.grc"]


@pytest.mark.timeout(240)
def test_the_examples_that_need_no_radio_run_and_fit_their_windows(compiled):
    names = [path.stem for path in EXAMPLES if not path.stem.startswith(("usrp_", "ip_"))]
    programs = [f"{name}.py" for name in names]
    frame = Transmitter(wifi.FrameFormat()).burst(wifi.with_fcs(bytes(100)))
    (np.pad(frame, 200).view("f4") * 2**14).astype("<i2").tofile(compiled / "capture.ci16")
    environment = os.environ | {"XDG_CONFIG_HOME": str(compiled)}  # Qt saves window sizes.
    result = python(HERE / "run_examples.py", *programs, cwd=compiled, env=environment, timeout=220)
    assert result.code == 0, result.out + result.err
    assert result.out.count("running ") == len(programs)
    errors = [line for line in (result.out + result.err).splitlines() if ":error:" in line]
    # GNU Radio's FFT logs one on a new machine, where it has no wisdom yet.
    assert all("wisdom" in line for line in errors), errors


def test_tcp_crosses_the_ip_example_between_two_network_namespaces(compiled):
    alone = ["unshare", "--map-root-user", "--net"]
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip")
    if subprocess.run([*alone, "ip", "tuntap", "add", "mode", "tun"], timeout=20).returncode:
        pytest.skip("needs a network namespace and /dev/net/tun")
    command = [*alone, sys.executable, HERE / "run_ip_link.py", compiled / "ip_link.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stdout + done.stderr
    there, back = map(int, done.stdout.rpartition("delivered")[2].split()[:2])
    assert min(there, back) >= 50_000 / 1500


def test_the_manual_lists_every_example_under_its_folder():
    sections = (ROOT / "docs" / "examples.md").read_text().split("\n## ")[1:]
    listed = {
        f"{folder}/{name}.grc"
        for section in sections
        for folder in re.findall(r"`examples/([\w-]+)/`", section)
        for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        for name in re.findall(r"\w+", cell)
    }
    assert listed == {f"{path.parent.name}/{path.name}" for path in EXAMPLES}


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="drawing GRC's canvas needs xvfb-run")
def test_the_examples_open_with_no_error_and_a_tidy_canvas():
    environment = os.environ | {
        "GRC_BLOCKS_PATH": str(ROOT / "grc"),
        "PYTHONPATH": os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", "")]),
    }
    command = ["xvfb-run", "-a", sys.executable, HERE / "check_canvases.py", *EXAMPLES]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, env=environment)
    assert done.stdout.count("opened ") == len(EXAMPLES), done.stderr
    assert not [line for line in done.stdout.splitlines() if "FAULT" in line]
