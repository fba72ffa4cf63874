"""Each GRC file is held to the block that it makes."""

import ast
import inspect
import re

import numpy as np
import pmt
import pytest
import yaml
from gnuradio import gr
from gnuradio.grc.core import Constants
from gnuradio.grc.core.Config import Config
from gnuradio.grc.core.platform import Platform

import neuralphy
from neuralphy import files
from neuralphy.blocks import ofdm_tx
from neuralphy.coding import CODES
from neuralphy.stock.runtime import Block
from support.data import ROOT

NAMES = neuralphy.blocks.__all__
DEFINED = [*NAMES, "modem", "throttle"]
# Accepted only so that calls written for the stock OFDM blocks work.
WITHOUT_EFFECT = {"frame_length_tag_key"}


@pytest.fixture(scope="module")
def platform():
    parts = gr.major_version(), gr.api_version(), gr.minor_version()
    is_recent = "install_prefix" in inspect.signature(Config).parameters
    prefix = {"install_prefix": gr.prefix()} if is_recent else {}
    grc = Platform(version=gr.version(), version_parts=parts, prefs=gr.prefs(), **prefix)
    grc.build_library([str(ROOT / "grc"), f"{gr.prefix()}/share/gnuradio/grc/blocks"])
    return grc


@pytest.fixture(autouse=True)
def no_model_folders(monkeypatch):
    monkeypatch.setattr(files, "MODEL_FOLDERS", [])


def placed(platform, name, beside=(), **values):
    """The block as GRC holds it on a new canvas, `beside` others, given as (type, fields)."""
    flowgraph = platform.make_flow_graph()
    flowgraph.import_data(platform.parse_flow_graph(platform.config.default_flow_graph))
    for kind, fields in [*beside, (f"neuralphy_{name}", {"id": "placed", **values})]:
        block = flowgraph.new_block(kind)
        for key, value in fields.items():
            block.params[key].set_value(value)
    flowgraph.rewrite()
    flowgraph.validate()
    return block


def errors_of(block):
    return [text for _, text in block.iter_error_messages() if "not connected" not in text]


def definition(name):
    return yaml.safe_load((ROOT / "grc" / f"neuralphy_{name}.block.yml").read_text())


def test_every_block_has_a_definition_and_an_example():
    defined = {path.name for path in (ROOT / "grc").glob("*.block.yml")}
    assert defined == {f"neuralphy_{name}.block.yml" for name in DEFINED}
    examples = "".join(path.read_text() for path in (ROOT / "examples").rglob("*.grc"))
    assert set(re.findall(r"id: neuralphy_(\w+)", examples)) == set(DEFINED)


@pytest.mark.parametrize("name", NAMES)
def test_a_definition_matches_its_block(platform, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, shown = definition(name), placed(platform, name)
    assert data["category"].startswith("[NeuralPHY]")
    assert len(data["documentation"]) > 100
    assert not errors_of(shown)

    make = shown.templates.render("make").strip()
    call = next(node for node in ast.walk(ast.parse(make)) if isinstance(node, ast.Call))
    assert ast.unparse(call.func) == f"neuralphy.blocks.{name}"
    passed = set(re.findall(r"(\w+)=", data["templates"]["make"]))
    parameters = inspect.signature(getattr(neuralphy.blocks, name)).parameters.values()
    assert {p.name for p in parameters if p.kind != p.VAR_KEYWORD} <= passed | WITHOUT_EFFECT

    block = shown.parent.evaluate(ast.unparse(call))
    for callback in shown.templates.render("callbacks"):
        assert callable(getattr(block, callback.partition("(")[0]))
    for ports, signature, messages in [
        (shown.active_sinks, block.input_signature(), "message_ports_in"),
        (shown.active_sources, block.output_signature(), "message_ports_out"),
    ]:
        streams = [port for port in ports if port.domain == "stream"]
        assert signature.min_streams() <= len(streams)
        for index, port in enumerate(streams):
            size = Constants.TYPE_TO_SIZEOF[port.dtype] * port.vlen
            assert size == signature.sizeof_stream_item(index)
        if isinstance(block, Block):
            real = set(pmt.to_python(getattr(block, messages)())) - {"system"}
            assert {port.key for port in ports if port.domain == "message"} <= real


@pytest.mark.parametrize("name", DEFINED)
def test_the_documentation_tab_describes_exactly_the_fields_and_names_each_port(name):
    data = definition(name)
    headings = re.findall(r"^([A-Z\d][^:.\n]*): ", data["documentation"].partition("\n")[2], re.M)
    described = [label for heading in headings for label in re.split(", | and ", heading)]
    assert sorted(described) == sorted(field["label"] for field in data["parameters"])
    ports = [*data.get("inputs", []), *data.get("outputs", [])]
    for port in (port["id"] for port in ports if port["domain"] == "message"):
        assert port in data["documentation"].lower()


@pytest.mark.parametrize("name", NAMES)
def test_every_model_field_has_a_file_picker(name):
    parameters = inspect.signature(getattr(neuralphy.blocks, name)).parameters
    for field in definition(name)["parameters"]:
        annotation = str(getattr(parameters.get(field["id"]), "annotation", ""))
        if "PathLike" in annotation and field["id"] != "modems":
            assert field["dtype"] in ("file_open", "file_save"), field["id"]
        if field["dtype"] == "file_open":
            assert "grc.imports" in definition(name)["templates"]["imports"]


def test_the_current_folder_wins_over_the_others_with_a_warning(tmp_path, monkeypatch, caplog):
    (tmp_path / "started").mkdir()
    monkeypatch.chdir(tmp_path)
    neuralphy.grc.look_for_models_in(str(tmp_path), str(tmp_path / "started"))
    neuralphy.load("qpsk").save("started/mine.safetensors")
    assert neuralphy.load("mine.safetensors").bits_per_symbol == 2
    assert not caplog.text
    neuralphy.load("8psk").save("mine.safetensors")
    assert neuralphy.load("mine.safetensors").bits_per_symbol == 3
    assert "started/mine.safetensors" in caplog.text


VARIABLES = [
    ("neuralphy_modem", {"id": "qpsk", "model": "qpsk"}),
    ("variable", {"id": "chosen", "value": '"gs-64"'}),
    ("variable", {"id": "nothing", "value": "None"}),
    ("variable", {"id": "qam", "value": "64"}),
]


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("gs-64", "'gs-64'"),
        ('"gs-64"', '"gs-64"'),
        ("8psk", "'8psk'"),
        ("qam-16", "'qam-16'"),
        ("chosen", "chosen"),
        ("qpsk", "qpsk"),
        ("'qpsk'", "'qpsk'"),
        ("neuralphy.load('bpsk')", "neuralphy.load('bpsk')"),
        ("nothing", "nothing"),
        ("None", "None"),
        ("", "None"),
    ],
)
def test_a_model_field_takes_names_variables_and_expressions(platform, typed, code):
    shown = placed(platform, "ofdm_tx", VARIABLES, modem=typed)
    assert not errors_of(shown)
    assert f"modem={code}," in shown.templates.render("make")
    assert f"set_modem({code})" in shown.templates.render("callbacks")
    assert (shown.params["bps_payload"].hide == "none") == (code in ("None", "nothing"))
    assert shown.parent.get_block("qpsk").get_var_make().endswith("('qpsk')")


def test_quoted_text_in_a_model_field_is_not_run(platform, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = placed(platform, "mapper", modem=repr("open('made', 'w')"))
    assert "model_is_found" in errors_of(shown)[0]
    assert not list(tmp_path.iterdir())


def test_a_missing_model_is_a_readable_error_on_the_block(platform):
    variable = placed(platform, "modem", model="gone.safetensors")
    assert "there is no model file at gone.safetensors" in errors_of(variable)[0]
    assert "model_is_found" in errors_of(placed(platform, "mapper", modem='"gone.safetensors"'))[0]


@pytest.mark.parametrize(
    ("name", "field", "template"), [("modem", "model", "var_make"), ("mapper", "modem", "make")]
)
def test_a_path_with_quotes_stays_text(platform, tmp_path, name, field, template):
    path = tmp_path / """it's a "modem"); ${1} #.safetensors"""
    neuralphy.load("8psk").save(path)
    shown = placed(platform, name, **{field: str(path)})
    assert not errors_of(shown)
    constants = ast.walk(ast.parse(shown.templates.render(template)))
    assert str(path) in [node.value for node in constants if isinstance(node, ast.Constant)]


def made(platform, name, **values):
    shown = placed(platform, name, **values)
    assert not errors_of(shown)
    return shown, shown.parent.evaluate(shown.templates.render("make").strip())


def test_a_new_ofdm_transmitter_has_a_level_that_a_radio_can_send(platform):
    packet = np.random.default_rng(0).bytes(200)
    new = made(platform, "ofdm_tx")[1].transmitter.burst(packet)
    assert abs(new.view("f4")).max() <= 1
    assert 0.1 < new.std() < 0.25
    # A flowgraph that was saved with the level at None keeps stock's scale.
    saved = made(platform, "ofdm_tx", level="None")[1].transmitter.burst(packet)
    np.testing.assert_array_equal(saved, ofdm_tx(bps_payload=2).transmitter.burst(packet))


def test_the_ofdm_blocks_offer_every_code_and_an_input_for_each_antenna(platform):
    for name in "ofdm_tx", "ofdm_rx":
        options = next(p for p in definition(name)["parameters"] if p["id"] == "code")["options"]
        assert {ast.literal_eval(option) or "none" for option in options} == set(CODES)
    shown, block = made(platform, "ofdm_rx", modem='"qpsk"', modems='["gs-64"]', antennas="3")
    streams = [port for port in shown.active_sinks if port.domain == "stream"]
    assert len(streams) == block.input_signature().min_streams() == 3
    assert "model_is_found" in errors_of(placed(platform, "ofdm_rx", modems='["gone"]'))[0]


def test_a_doppler_with_nothing_to_move_is_an_error_on_the_block(platform):
    assert "a_stage_fades" in errors_of(placed(platform, "channel", doppler="1e-4"))[0]
    assert made(platform, "channel", stages='"multipath"', doppler="1e-4")[1].doppler == 1e-4
