"""./run on a copy, with stand-ins for the steps that would install."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STAND_INS = """
create() { mkdir -p "$prefix"; }
install_dependencies() { quietly sh -c 'echo chatter; exit ${STATUS:-0}'; }
build() { :; }
sum_of() { echo same; }
gnuradio_python() { :; }
"""


@pytest.fixture
def run(tmp_path):
    if not (ROOT / "run").exists():
        pytest.skip("this is not a checkout")
    shutil.copy(ROOT / "run", tmp_path)
    (tmp_path / "scripts").mkdir()
    script = (ROOT / "scripts" / "environment.sh").read_text()
    (tmp_path / "scripts" / "environment.sh").write_text(script + STAND_INS)

    def call(before=""):
        line = f"unset NEURALPHY_ENV; {before} ./run echo ran"
        options = {"capture_output": True, "text": True, "timeout": 30}
        return subprocess.run(["bash", "-c", line], cwd=tmp_path, **options)

    return call


def test_it_runs_when_no_file_can_be_written(run, tmp_path):
    full = "trap '' XFSZ; ulimit -f 0;"
    assert "is the disk full" in run(full).stderr
    assert run().stdout == "ran\n"
    assert run(full).stdout == "ran\n"
    assert (tmp_path / ".env" / "route").read_text() == "system\n"


def test_an_emptied_route_is_chosen_again(run, tmp_path):
    run()
    (tmp_path / ".env" / "route").write_text("")
    assert run().stdout == "ran\n"


def test_an_installer_is_heard_only_when_it_fails(run):
    failed = run("STATUS=1")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert failed.stderr.startswith("chatter\n")
    assert run().stderr == ""
