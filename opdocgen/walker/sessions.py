"""Loads models in real sessions, as a user would. It needs no onnx, which a downloaded release comes without."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from . import Record
from .packages import find

_CPU = "CPUExecutionProvider"
# A model of one Identity node on float, which shows whether a provider starts at all.
_SMALLEST_MODEL = bytes.fromhex(
    "08083a250a100a017812017922084964656e746974791201675a090a017812040a02080162030a017942040a001011"
)
# These write a changed copy of a weight, and so would read gigabytes of a large model.
_WEIGHT_REWRITERS = (
    *("AttentionFusion", "ConvAddFusion", "ConvBNFusion", "ConvMulFusion", "MatMul_BatchNormalization_Fusion"),
    *("QDQSelectorActionTransformer", "DQMatMulNBitsFusion"),
)


class _Runtime:
    """The onnxruntime on the path, with the user's custom-op libraries."""

    def __init__(self, libraries: list[str]) -> None:
        find("onnxruntime")
        self._package = import_module("onnxruntime")
        self._package.set_default_logger_severity(4)
        self._libraries = libraries
        self._built_in = self._package.get_available_providers()
        self.levels = self._package.GraphOptimizationLevel

    def options(self) -> Any:
        options = self._package.SessionOptions()
        options.log_severity_level = 4
        for library in self._libraries:
            options.register_custom_ops_library(library)
        return options

    def start(self, model: str | bytes, options: Any, provider: str = _CPU, disabled: tuple[str, ...] = ()) -> Any:
        providers: list[str] | None = list(dict.fromkeys([provider, _CPU]))
        if provider not in self._built_in:
            devices = [each for each in self._package.get_ep_devices() if each.ep_name == provider]
            options.add_provider_for_devices(devices[:1], {})
            providers = None
        return self._package.InferenceSession(
            model, options, providers, disabled_optimizers=set(disabled), enable_fallback=0
        )

    def can_use(self, provider: str, plugin: str, plugin_module: str) -> bool:
        """A build may list a provider whose libraries or device this machine lacks."""
        try:
            if not plugin and plugin_module and find_spec(plugin_module):
                plugin = import_module(plugin_module).get_library_path()
            if plugin and provider not in self._built_in:
                self._package.register_execution_provider_library("opdocgen", plugin)
            return provider in self.start(_SMALLEST_MODEL, self.options(), provider).get_providers()
        except Exception:  # its errors have no common base class
            return False


def _load_on_provider(runtime: _Runtime, model: Record, provider: str) -> Record:
    options = runtime.options()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    session = runtime.start(model["path"], options, provider)
    if not hasattr(session, "get_provider_graph_assignment_info"):
        return {}
    parts = session.get_provider_graph_assignment_info()
    return {
        "assignment": [
            [part.ep_name, node.domain, node.op_type, node.name] for part in parts for node in part.get_nodes()
        ]
    }


def _load_on_cpu(runtime: _Runtime, model: Record) -> None:
    options, disabled = runtime.options(), tuple[str, ...]()
    if model["is_large"]:
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.graph_optimization_level = runtime.levels.ORT_ENABLE_EXTENDED  # the next level lays weights out anew
        disabled = (*_WEIGHT_REWRITERS, *["ConstantFolding"] * model["transforms_weights"])
    if model["optimized"]:
        options.graph_optimization_level = runtime.levels.ORT_ENABLE_BASIC
        options.optimized_model_filepath = model["optimized"]
    runtime.start(model["path"], options, disabled=disabled)


def walk_sessions(request_file: str) -> Iterator[Record]:
    """Gives the runtime's error for each model, which is empty if it loads."""
    request = json.loads(Path(request_file).read_bytes())
    runtime, provider = _Runtime(request["libraries"]), request["provider"]
    has_provider = bool(provider) and runtime.can_use(provider, request["plugin"], request["plugin_module"])
    yield {"is_usable": True}
    for model in request["models"]:
        # A provider would copy all the weights of a large model to its device.
        record: Record = {"is_on_provider": has_provider and not model["is_large"]}
        try:
            if record["is_on_provider"]:
                record |= _load_on_provider(runtime, model, provider)
                with suppress(Exception):  # this only saves the copy by which the other releases are predicted
                    _load_on_cpu(runtime, model)
            else:
                _load_on_cpu(runtime, model)
        except MemoryError:
            raise
        except Exception as error:
            record["refusal"] = str(error) or type(error).__name__
        yield {f"of {model['path']}": record}
