"""CEL as Kubernetes runs it. Importing this is cheap: the parser and libraries load on the first compile."""

from planner.kube.cel.device import CelDevice, DeviceSelector, NamedSelector, compile_named_selector, compile_selector
from planner.kube.cel.errors import CelError, CelInvalid, CelRuntimeError, CelUnsupported
from planner.kube.cel.ordered import Quantity, Semver

__all__ = [
    "CelDevice",
    "CelError",
    "CelInvalid",
    "CelRuntimeError",
    "CelUnsupported",
    "DeviceSelector",
    "NamedSelector",
    "Quantity",
    "Semver",
    "compile_named_selector",
    "compile_selector",
]
