"""Asks a real release which flaws of a model it refuses.

The flaws of graphs are written down in flawed.yaml. Those that inference finds come from spoiling onnx's test nodes.
"""

import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import yaml
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from opdocgen.catalog.release import Release
from opdocgen.catalog.schema import domain_name
from opdocgen.sources.walker.inference import inference_flaws
from opdocgen.sources.walker.value_types import tensor_type
from tools.history.nodes import OLDEST_IR_VERSION, node_cases
from tools.history.sessions import Sessions

_CASES_PER_OPERATOR, _PROBES_PER_KEY = 6, 3
_EARLIER_OPSETS = (10, 12, 17)  # before many attributes became inputs
_MOST_CONSTANT_VALUES = 8


def parsed(text: str) -> onnx.ModelProto:
    """Reads one model of flawed.yaml."""
    text = re.sub(r"\bg (?=[{<])", "g (float[2] x) => (float[2] y) ", text)
    return onnx.parser.parse_model(text if text[0] == "<" else f'<ir_version: 8, opset_import: ["": 17]> {text}')


def with_external_data(root: Path) -> Path:
    """Gives a folder for the models of flawed.yaml, with the files of weights that they name."""
    folder = root / "models"
    folder.mkdir()
    for each in (root, folder):
        (each / "w.bin").write_bytes(bytes(8))
    return folder


def _inference_key(model: onnx.ModelProto) -> str | None:
    return next((each["key"] for each in inference_flaws(deepcopy(model), {})), None)


def demand_probes() -> Iterator[tuple[str, onnx.ModelProto, onnx.ModelProto]]:
    """Gives the key of each demand, with a model that meets it and one that does not."""
    written = yaml.safe_load(Path(__file__).with_name("demanded.yaml").read_text(encoding="utf-8"))
    for operator, nodes in written.items():
        domain = operator.rpartition(".")[0]
        imports = f', "{domain}": {nodes.get("opset", 1)}' if domain else ""
        for demand, attributes in nodes["attributes"].items():
            inputs = ", ".join(f"{type_} in{position}" for position, type_ in enumerate(nodes["inputs"]))
            names = ", ".join(f"in{position}" for position in range(len(nodes["inputs"])))
            header = f'<ir_version: 8, opset_import: ["": 17{imports}]> graph ({inputs}) => (y)'
            sound, flawed = (f"<{each}>" if each else "" for each in attributes)
            models = (parsed(f"{header} {{ y = {operator}{each}({names}) }}") for each in (sound, flawed))
            yield f"demand {operator} {demand}", *models


def written_probes(folder: Path) -> Iterator[tuple[str | None, onnx.ModelProto]]:
    """Gives each model with its key. `folder` is where it will be saved."""
    written = yaml.safe_load(Path(__file__).with_name("flawed.yaml").read_text(encoding="utf-8"))
    for key, texts in written.items():
        for model in (parsed(text.replace("FOLDER", folder.as_posix())) for text in texts):
            yield (_inference_key(model) if key == "inference" else key), model
    for side, number in product(("input", "output"), (TensorProto.UNDEFINED, 99)):
        model = parsed("g { y = Relu(x) }")
        getattr(model.graph, side)[0].type.tensor_type.elem_type = number
        yield "element-type", model
    for number in TensorProto.DataType.values()[1:]:
        model = parsed("g { y = Relu(x) }")
        model.graph.input.append(helper.make_tensor_value_info("unread", number, [2]))
        yield f"type {tensor_type(number)}", model


@cache
def _sound_models() -> list[onnx.ModelProto]:
    """Gives onnx's test nodes, with no declared shapes of outputs, and with their small inputs as constants."""
    models = []
    for case in node_cases():
        model = deepcopy(case.model)
        graph = model.graph
        if len(graph.node) > 1:
            continue
        for value, array in list(zip(graph.input, case.data_sets[0][0], strict=True))[:0:-1]:
            is_small = isinstance(array, np.ndarray) and array.ndim <= 1 and array.size <= _MOST_CONSTANT_VALUES
            if is_small and array.dtype in (np.int64, np.float32):
                graph.initializer.append(numpy_helper.from_array(array, value.name))
                graph.input.remove(value)
        for output in graph.output:
            output.ClearField("type")
        model.ir_version = OLDEST_IR_VERSION
        models.append(model)
    random.Random(0).shuffle(models)  # an operator's first cases are much alike
    return models


def _other_lists(values: list[int]) -> list[list[int]]:
    """Gives a list that is too long, one that is too short, and some with a number that is out of place."""
    return [[*values, 1], values[:-1], *([*values[:-1], last] for last in (0, 7, -7, *values[:1]))]


def _with_other_shapes(model: onnx.ModelProto) -> Iterator[onnx.ModelProto]:
    for position, value in enumerate(model.graph.input):
        if value.type.HasField("tensor_type"):
            dims = [each.dim_value for each in value.type.tensor_type.shape.dim]
            larger = ([*dims[:axis], dims[axis] + 5, *dims[axis + 1 :]] for axis in range(len(dims)))
            for shape in ([], dims[:1], dims[1:], [2, *dims], *larger):
                spoiled = deepcopy(model)
                type_ = helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape)
                spoiled.graph.input[position].type.CopyFrom(type_)
                yield spoiled


def _with_other_constants(model: onnx.ModelProto) -> Iterator[onnx.ModelProto]:
    for position, tensor in enumerate(model.graph.initializer):
        array = numpy_helper.to_array(tensor)
        for values in (*_other_lists(array.ravel().tolist()), array[None]):
            spoiled = deepcopy(model)
            spoiled.graph.initializer[position].CopyFrom(
                numpy_helper.from_array(np.array(values, array.dtype), tensor.name)
            )
            yield spoiled


def _with_other_attributes(model: onnx.ModelProto) -> Iterator[onnx.ModelProto]:
    [node] = model.graph.node
    given = {each.name: each for each in node.attribute}
    for name, attribute in onnx.defs.get_schema(node.op_type, node.domain).attributes.items():
        values = []
        if attribute.type == AttributeProto.INT:
            values = [-77, 0, 1, 77]
        elif attribute.type == AttributeProto.INTS:
            values = list(filter(None, _other_lists(list(given[name].ints) if name in given else [1, 1])))
        elif attribute.type == AttributeProto.STRING:
            values = ["made up"]
        others = [each for each in node.attribute if each.name != name]
        for replacement in ([], *([helper.make_attribute(name, value)] for value in values)):
            spoiled = deepcopy(model)
            del spoiled.graph.node[0].attribute[:]
            spoiled.graph.node[0].attribute.extend([*others, *replacement])
            yield spoiled


def _at_opset(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    moved = deepcopy(model)
    moved.opset_import[0].version = opset
    return moved


@cache
def _spoiled(position: int, opset: int) -> list[tuple[str, bytes]]:
    """Gives some models that inference refuses, made from one sound model, with one for each key."""
    model = _at_opset(_sound_models()[position], opset)
    found = {}
    for spoiled in (*_with_other_shapes(model), *_with_other_constants(model), *_with_other_attributes(model)):
        if key := _inference_key(spoiled):
            found.setdefault(key, spoiled.SerializeToString())
    return list(found.items())


def probe_flaws(release: Release, sessions: Sessions) -> dict[str, bool]:
    """Tells for each key whether the release refuses it. A key is left out if its probes disagree."""

    def is_refused(model: bytes) -> bool:
        return "error" in sessions.load(model, wants_graph=False)

    refusals = defaultdict(list)
    with tempfile.TemporaryDirectory() as root:
        path = with_external_data(Path(root)) / "model.onnx"
        for key, model in written_probes(path.parent):
            path.write_bytes(model.SerializeToString())
            refusals[key].append("error" in sessions.load_file(path))
    for key, sound, flawed in demand_probes():
        if not is_refused(sound.SerializeToString()):
            refusals[key].append(is_refused(flawed.SerializeToString()))
    used, tried = Counter(), Counter()
    for position, model in enumerate(_sound_models()):
        [imported, *_] = model.opset_import
        newest = min(imported.version, release.newest_loadable_opset(domain_name(imported.domain)) or 1)
        for opset in {newest, *(each for each in _EARLIER_OPSETS if each < newest)}:
            sound, place = _at_opset(model, opset), (model.graph.node[0].op_type, opset)
            if used[place] == _CASES_PER_OPERATOR or is_refused(sound.SerializeToString()) or _inference_key(sound):
                continue
            used[place] += 1
            for key, spoiled in _spoiled(position, opset):
                tried[key, opset] += 1
                if tried[key, opset] <= _PROBES_PER_KEY:
                    refusals[key].append(is_refused(spoiled))
    return {key: found[0] for key, found in refusals.items() if key and len(set(found)) == 1}
