import os

import click
import pytest

import neuralphy as package
from neuralphy import cli
from support.commands import neuralphy, python
from support.data import ROOT

CONTEXT = click.Context(cli.command)
COMMANDS = [
    *([name] for name in cli.command.list_commands(CONTEXT) if name not in ("companion", "grcc")),
    *(["train", name] for name in cli.command.get_command(CONTEXT, "train").list_commands(CONTEXT)),
]


def test_help_imports_nothing_heavy():
    result = python("-X", "importtime", "-m", "neuralphy", "--help")
    assert "demo" in result.out
    assert "numpy" not in result.err


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_command_has_help(words):
    assert f"Usage: neuralphy {' '.join(words)}" in neuralphy(*words, "--help").out


def test_bad_input_is_one_line_with_no_traceback(tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(package.load("qpsk").to_bytes()[:-5])
    result = python("-m", "neuralphy", "show", "cut.safetensors", cwd=tmp_path)
    assert result.code == 1
    assert result.err.startswith("Error: cut.safetensors is truncated")
    assert result.err.count("\n") == 1


def test_doctor_tells_what_works_from_what_is_broken(tmp_path):
    # Stand-ins for the slow imports: one that is broken, and one that may be absent.
    for module in ("torch", "distributed"):
        (tmp_path / f"{module}.py").write_text("raise ImportError('spoiled')")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    result = python("-m", "neuralphy", "doctor", env=os.environ | {"PYTHONPATH": path})
    lines = [line.split() for line in result.out.splitlines()]
    assert result.code == 1
    assert [line[1] for line in lines if line[0] == "BROKEN"] == ["torch"]
    assert ["ok", "GNU", "Radio"] in [line[:3] for line in lines]
    assert "pip install 'torch'" in result.out


@pytest.mark.parametrize("name", ["pyproject.toml", "MANIFEST.yml", "packaging/conda/recipe.yaml"])
def test_the_version_agrees_everywhere(name):
    assert package.__version__ in (ROOT / name).read_text()
