"""What the GRC block definitions call while a flowgraph is edited, and from generated programs.

A model field has the type `file_open`, which gives it a file picker. That needs two workarounds:

- GRC takes whatever does not evaluate to a string as literal text, so it would quote None or the
  ID of a Modem variable. `value_of` and `code_of` undo that, in asserts and in templates.
- GRC checks a flowgraph in the folder where GRC started, but runs it in the flowgraph's folder.
  `imports` makes both folders known to the editor and to the generated program.
"""

import inspect
import os
from pathlib import Path
from typing import Any

from neuralphy import files
from neuralphy.errors import InputError
from neuralphy.models import Model, ModelLike, resolve


def imports(field: Any) -> str:
    """The imports of a block that loads models. `field` is any argument of its template."""
    flowgraph_file = field._param.parent_flowgraph.grc_file_path
    folders = [*([Path(flowgraph_file).absolute().parent] if flowgraph_file else []), Path.cwd()]
    files.MODEL_FOLDERS.clear()  # The editor runs this line too, for one flowgraph after another.
    arguments = ", ".join(repr(str(folder)) for folder in dict.fromkeys(folders))
    # GRC merges repeated lines only if they start with "import".
    return f"import neuralphy; neuralphy.grc.look_for_models_in({arguments})"


def look_for_models_in(*folders: str) -> None:
    """Let a model's relative path start in these folders, if the current one has no such file."""
    files.MODEL_FOLDERS.extend(folder for folder in folders if folder not in files.MODEL_FOLDERS)


def code_of(field: Any) -> str:
    """The Python for a model field, which is an argument of a block's template."""
    typed = field._param.get_value()
    is_object = field() == typed and _evaluated(typed, field._param.parent_flowgraph) is not typed
    return (typed.strip() or "None") if is_object else str(field)


def value_of(field: Any) -> Any:
    """What a model field holds, given the value that GRC passes to an assert."""
    # Asserts see no variables, so the flowgraph has to come from the frame that evaluates them.
    frame = inspect.currentframe()
    while frame and not hasattr(type(frame.f_locals.get("self")), "get_variables"):
        frame = frame.f_back
    if frame is None or not isinstance(field, str):
        return field
    flowgraph = frame.f_locals["self"]
    fields = (param for block in flowgraph.blocks for param in block.params.values())
    # Text that came out of quotes or of a variable is never evaluated a second time.
    if any(param.value == field and param.get_raw("dtype") == "file_open" for param in fields):
        return _evaluated(field, flowgraph)
    return field


def _evaluated(typed: str, flowgraph: Any) -> Any:
    """The model, path or None that `typed` evaluates to, or else the text itself."""
    if not typed.strip():
        return None
    try:
        value = flowgraph.evaluate(typed)
    except Exception:  # Such as the NameError of gs-64.
        return typed
    is_model = isinstance(value, Model | os.PathLike | bytes) or hasattr(value, "points")
    return value if is_model or value is None else typed


def modem_variable(modem: ModelLike) -> Any:
    """The value of the Modem variable, which both our blocks and stock blocks accept."""
    return resolve(modem, "modem").to_gnuradio()


def default_sync_word(number: int) -> list[complex]:
    """Sync word 1 or 2 of `digital.ofdm_tx`'s default frame."""
    from neuralphy.ofdm import FrameFormat

    return FrameFormat().layout.sync_words[number - 1].tolist()


def model_is_found_and_readable(field: Any, family: str, optional: bool = False) -> bool:
    """For a block's `asserts`. GRC shows only the text of one that fails, hence the long name."""
    model = value_of(field)
    if optional and not model:
        return True
    try:
        resolve(model, family)
    except (InputError, OSError):
        return False
    return True


def estimator_is_a_method_or_a_readable_model(field: Any) -> bool:
    from neuralphy.ofdm.estimators import METHODS

    is_method = isinstance(field, str) and field.strip().lower() in METHODS
    return is_method or model_is_found_and_readable(field, "estimator")


def channel_stages_are_known_and_valid(stages: Any) -> bool:
    from neuralphy.channels import parse

    try:
        parse(stages)([0], seed=0)
    except (InputError, OSError):
        return False
    return True


def doppler_is_in_range_and_a_stage_fades(stages: Any, doppler: float | None) -> bool:
    from neuralphy.channels import with_doppler

    try:
        with_doppler(stages, doppler)
    except (InputError, OSError):
        return not channel_stages_are_known_and_valid(stages)  # That fault has its own assert.
    return True
