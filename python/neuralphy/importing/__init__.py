"""Turning a user's network into a model: its role, the checks on it, and its measurements."""

import inspect
from typing import Any

from neuralphy.errors import InputError, one_of
from neuralphy.files import PathLike
from neuralphy.importing.estimator import EstimatorRole
from neuralphy.importing.modems import AutoencoderRole, DemapperRole
from neuralphy.importing.predistorter import PredistorterRole
from neuralphy.importing.receiver import ReceiverRole
from neuralphy.importing.rewrites import runnable
from neuralphy.importing.role import NetworkWarning, Role
from neuralphy.models import onnx_file

__all__ = ["ROLES", "NetworkWarning", "Role", "from_onnx", "options_of", "role_for"]

ROLES: dict[str, type[Role]] = {
    "demapper": DemapperRole,
    "autoencoder": AutoencoderRole,
    "estimator": EstimatorRole,
    "predistorter": PredistorterRole,
    "receiver": ReceiverRole,
}


def from_onnx(path: PathLike, role: str = "demapper", **options: Any) -> Any:
    """The model that runs the ONNX network at `path` in `role`.

    docs/your-network.md gives each role's shapes and options. The network is taken as it is:
    what looks like a mistake gives a `NetworkWarning`, which names the option that mends it. The
    result's `quality` holds its figures and its speed, beside those of the built-in method.
    """
    chosen = role_for(role, options)
    graph = onnx_file.parse(onnx_file.read(path), str(path))
    model = chosen.adopt(runnable(graph, str(path), chosen))
    model.name = onnx_file.locate(path).stem
    return model


def options_of(role: str) -> dict[str, bool]:
    """Each option of `role`, and whether it is required."""
    parameters = inspect.signature(ROLES[one_of("role", role, ROLES)]).parameters
    return {name: each.default is each.empty for name, each in parameters.items()}


def role_for(role: str, options: dict[str, Any]) -> Role:
    known = options_of(role)
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"the {role} role has no option {unknown[0]}; it has {', '.join(known)}")
    if missing := [name for name, needed in known.items() if needed and name not in options]:
        raise InputError(f"the {role} role needs the option {missing[0]}")
    return ROLES[role](**options)
