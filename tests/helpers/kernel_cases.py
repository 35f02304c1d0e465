"""Nodes of contrib operators with their inputs, and runs of them on the real CPU kernels.

Each file in tests/notes/cases has one generator for each operator, with the operator's name. It takes a seeded random
generator and yields cases. Its first case is the typical node, which stands under "Make a Node" and which the
equivalent replaces.
"""

import inspect
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import onnxruntime
import onnxruntime_extensions
from onnx import TensorProto, helper, numpy_helper

from tools.compile_notes import SOURCE

EXTENSIONS = ("ai.onnx.contrib", "com.microsoft.extensions")


@dataclass(frozen=True)
class Case:
    inputs: dict
    """Arrays by the names in the schema. A variadic input is a list of them."""
    attributes: dict = field(default_factory=dict)
    outputs: tuple = ()
    """The names of the optional outputs that the node has."""
    constants: tuple = ()
    """The inputs that are initializers. All others are fed."""
    atol: float = 0
    """Added to the tolerance. That is 1e-5 plus 1e-4 of the value for floats, and nothing for integers."""
    idle: tuple = ()
    """The attributes and inputs that this case shows the kernel to ignore."""
    omits: str = ""
    """The entry of `reference_omits` for which the reference raises. The kernel is not asked."""


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def integers(rng, dtype, *shape):
    """Draws from the whole range of the type."""
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))


@cache
def generators():
    """By domain and name. A file states the `DOMAINS` of its operators, unless all are of com.microsoft."""
    found = {}
    for path in sorted((Path(__file__).parents[1] / "notes" / "cases").glob("*.py")):
        module = import_module(f"tests.notes.cases.{path.stem}")
        domains = getattr(module, "DOMAINS", ["com.microsoft"])
        for name, function in inspect.getmembers(module, inspect.isgeneratorfunction):
            if name[0].isupper():
                found[next(each for each in domains if (SOURCE / each / f"{name}.md").exists()), name] = function
    return found


def cases_of(key, seed=0):
    return list(generators()[key](np.random.default_rng(seed)))


def arguments(schema, case):
    """Gives the inputs by position, with None for one that is left out."""
    assert case.inputs.keys() <= {each.name for each in schema.inputs}
    values = []
    for parameter in schema.inputs:
        value = case.inputs.get(parameter.name)
        values += value if isinstance(value, list) else [value]
    while values and values[-1] is None:
        values.pop()
    return [None if each is None else np.array(each, order="C") for each in values]


def node_of(schema, case):
    assert set(case.outputs) <= {each.name for each in schema.outputs}
    inputs = ["" if each is None else f"in{position}" for position, each in enumerate(arguments(schema, case))]
    wanted = [each.option != "optional" or each.name in case.outputs for each in schema.outputs]
    outputs = [f"out{position}" if is_wanted else "" for position, is_wanted in enumerate(wanted)]
    while not outputs[-1]:
        outputs.pop()
    domain = "" if schema.domain == "ai.onnx" else schema.domain
    return helper.make_node(schema.name, inputs, outputs, domain=domain, **case.attributes)


def session_of(model):
    """The optimizers are off, so that the node's own kernel runs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if any(each.domain in EXTENSIONS for each in model.opset_import):
        options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def _run_in_place(session, node, fed):
    """SparseAttention needs its present outputs in the memory of its past inputs."""
    binding = session.io_binding()
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(each) for name, each in fed.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output(node.output[0])
    for present, past in zip(node.output[1:], node.input[3:5], strict=True):
        binding.bind_ortvalue_output(present, values[past])
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def run_kernel(schema, case, node=None):
    """Gives the outputs by position, with None for one that the node does not have."""
    node = node or node_of(schema, case)
    values = {name: value for name, value in zip(node.input, arguments(schema, case), strict=True) if name}
    constants = {name for name, each in zip(node.input, schema.inputs, strict=False) if each.name in case.constants}
    fed = {name: value for name, value in values.items() if name not in constants}
    # onnxruntime does not infer the type of an output `qk`.
    untyped = {name for name, each in zip(node.output, schema.outputs, strict=False) if each.name == "qk"}
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        if name in untyped
        else helper.make_empty_tensor_value_info(name)
        for name in node.output
        if name
    ]
    graph = helper.make_graph(
        [node],
        "case",
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for n, v in fed.items()],
        outputs,
        [numpy_helper.from_array(values[name], name) for name in sorted(constants)],
    )
    opsets = [helper.make_opsetid(*each) for each in {node.domain: 1, "": 17, "com.microsoft": 1}.items()]
    session = session_of(helper.make_model(graph, ir_version=10, opset_imports=opsets))
    results = iter(_run_in_place(session, node, fed) if node.op_type == "SparseAttention" else session.run(None, fed))
    return [next(results) if name else None for name in node.output]


def assert_agrees(actual, kernel, case, what):
    actual = np.asarray(actual)
    assert (actual.shape, actual.dtype) == (kernel.shape, kernel.dtype), what
    if kernel.dtype.kind == "f":
        rtol, atol = (1e-2, 1e-2) if kernel.dtype == np.float16 else (1e-4, 1e-5)
        np.testing.assert_allclose(actual, kernel, rtol, atol + case.atol, err_msg=what)
    elif kernel.dtype.kind in "iu" and case.atol:
        # A value near a tie may round the other way. A wrong way of rounding would change far more of them.
        np.testing.assert_allclose(actual.astype(np.int64), kernel, 0, case.atol, err_msg=what)
        assert np.count_nonzero(actual != kernel) <= 1 + kernel.size // 50, what
    else:
        np.testing.assert_array_equal(actual, kernel, err_msg=what)
