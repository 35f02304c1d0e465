"""`--format support-data` against runs of onnx's node tests and the built-in examples, retyped to every type.

It shares no code with the probes that made the history. `pytest -s` prints the figures.
"""

import io
import json
import os
import pickle
import re
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import closing, redirect_stdout
from copy import copy
from itertools import product
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from packaging.version import Version

from opdocgen.notes import built_in_notes
from opdocgen.sources.wheels import installed
from tests.helpers.support import ROOT, on_x86, run

pytestmark = [pytest.mark.slow, pytest.mark.network, on_x86]

CPU = "CPUExecutionProvider"
NAMES_THE_OUTPUT_TYPE = {"to", "dtype", "output_dtype", "output_datatype", "output_type"}
FED_IN_A_CONTAINER = re.compile(r"\((u?int(8|16|32|64)|float|float16|double|bool|string)\)")
COLLECT = """
import pickle, sys
from onnx.backend.test.case.node import collect_testcases
cases = [(case.model, case.data_sets[0][0]) for case in collect_testcases(None) if len(case.model.graph.node) == 1]
pickle.dump(cases, sys.stdout.buffer)
"""


def element(type_):
    return type_.rstrip(")").rpartition("(")[2]


def with_element(type_, name):
    return type_.replace(f"({element(type_)})", f"({name})")


def code_of(type_):
    return onnx.TensorProto.DataType.Value(element(type_).upper())


def tensor_type(code):
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"


def text_of(proto):
    if proto.HasField("sequence_type"):
        return f"seq({text_of(proto.sequence_type.elem_type)})"
    if proto.HasField("optional_type"):
        return f"optional({text_of(proto.optional_type.elem_type)})"
    return tensor_type(proto.tensor_type.elem_type)


def proto_of(type_, shape=None):
    kind, _, inner = type_[:-1].partition("(")
    if kind == "tensor":
        return helper.make_tensor_type_proto(code_of(type_), shape)
    return {"seq": helper.make_sequence_type_proto, "optional": helper.make_optional_type_proto}[kind](proto_of(inner))


def can_be_passed(type_):
    """Python can hand onnxruntime no container of a type that NumPy lacks. No node here takes a map."""
    return type_.startswith("tensor(") or ("(tensor(" in type_ and bool(FED_IN_A_CONTAINER.search(type_)))


def converted(value, type_):
    """Whole numbers stay in range, and what was not zero does not become zero."""
    array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    dtype = helper.tensor_dtype_to_np_dtype(code_of(type_))
    if array.dtype == dtype or (array.dtype.kind == "U" and element(type_) == "string"):
        return array.astype(dtype)
    if array.dtype.kind in "OSU":
        array = np.unique(array, return_inverse=True)[1].reshape(array.shape) + 1
    numbers = np.nan_to_num(array.real.astype(float), nan=1, posinf=1, neginf=1)
    if element(type_) == "string":
        return np.asarray(numbers).astype(str).astype(object)
    if "int" in element(type_):
        limits = ml_dtypes.iinfo(dtype)
        numbers = np.ceil(abs(numbers)) * (np.sign(numbers) if limits.min else 1)
        numbers = numbers.clip(max(limits.min, -(2**31)), min(limits.max, 2**31 - 1))
    with np.errstate(all="ignore"):
        return np.asarray(numbers).astype(dtype)


class Runtime:
    """One release in a child process, which is started again after a crash."""

    def __init__(self, release, folder):
        self.release, self.folder, self.runs = release, folder, 0
        self.start()

    def start(self):
        command = [sys.executable, "-P", ROOT / "tests" / "helpers" / "real_runs.py"]
        environment = {**os.environ, "PYTHONPATH": str(self.folder), "OPENBLAS_NUM_THREADS": "1"}
        self.child = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert pickle.load(self.child.stdout) == self.release

    def close(self):
        self.child.kill()
        self.child.communicate()

    def error_of(self, model, feeds):
        self.runs += 1
        for _ in range(2):  # the first crash may come of what an earlier node did to the memory
            try:
                pickle.dump((model.SerializeToString(), feeds), self.child.stdin)
                self.child.stdin.flush()
                return pickle.load(self.child.stdout)
            except (EOFError, BrokenPipeError):
                self.close()
                status = self.child.returncode
                self.start()
        return f"crashed with status {status}"


class Node:
    """The node of one model, read as one version of its operator at one opset."""

    def __init__(self, model, data, schema, opset, runtime):
        [self.node] = model.graph.node
        self.model, self.data, self.schema, self.opset, self.runtime = model, data, schema, opset, runtime
        self.errors = {}
        self.allowed = {each.type_param_str: sorted(each.allowed_type_strs) for each in schema.type_constraints}
        declared = {each.name: text_of(each.type) for each in (*model.graph.input, *model.graph.output)}
        self.variables, self.types = {}, {}
        for names, formals in ((self.node.input, schema.inputs), (self.node.output, schema.outputs)):
            for position, name in enumerate(names):
                if name:
                    formal = formals[min(position, len(formals) - 1)]
                    type_ = formal.type_str if hasattr(formal, "type_str") else formal.typeStr
                    variable = formal.name if "(" in type_ else type_
                    if name in data and self.types.get(variable, declared[name]) != declared[name]:
                        variable += declared[name]  # a variadic input of several types
                    self.variables[name] = variable
                    self.allowed.setdefault(variable, self.allowed.get(type_, [type_]))
                    self.types.setdefault(variable, declared[name])

    def mixes(self, variable, type_, widely):
        """Each other variable keeps its type or takes the same one. `widely` also gives each every type in turn."""
        choices = {}
        for name, own in self.types.items():
            both = [with_element(own, element(type_)), own]
            if element(own) != element(self.types[variable]):
                both.reverse()
            allowed = list(filter(can_be_passed, self.allowed[name]))
            choices[name] = [each for each in dict.fromkeys(both) if each in allowed] or allowed[:1]
            if element(own) == "undefined":  # an example leaves its outputs to inference
                choices[name].insert(0, own)
        choices[variable] = [type_]
        near = [dict(zip(choices, types, strict=True)) for types in product(*choices.values())]
        yield from near
        for mix, name in product(near if widely else (), sorted(choices.keys() - {variable})):
            yield from ({**mix, name: each} for each in self.allowed[name] if can_be_passed(each))

    def retyped(self, mix):
        types = {name: mix[variable] for name, variable in self.variables.items()}
        graph, feeds = helper.make_graph([self.node], "g", [], []), {}
        for name in filter(None, dict.fromkeys(self.node.input)):
            type_, value = types[name], self.data[name]
            arrays = [converted(each, type_) for each in (value if isinstance(value, list) else [value])]
            graph.input.append(helper.make_value_info(name, proto_of(type_, arrays[0].shape)))
            if type_.startswith("tensor("):  # an initializer that is an input too is no constant to the kernel
                graph.initializer.append(numpy_helper.from_array(arrays[0], name))
            else:
                feeds[name] = arrays if "seq" in type_ else arrays[0]
        for name in filter(None, self.node.output):
            is_inferred = element(types[name]) == "undefined"
            graph.output.append(onnx.ValueInfoProto(name=name, type=None if is_inferred else proto_of(types[name])))
        del graph.node[0].attribute[:]
        graph.node[0].attribute.extend(self.attributes(mix))
        imports = [helper.make_opsetid(*each) for each in {"": 17, self.node.domain: self.opset}.items()]
        return helper.make_model(graph, ir_version=10, opset_imports=imports), feeds

    def attributes(self, mix):
        """Those that name a type or hold data of one follow the output, except for keys, which follow the input."""
        output = self.variables[next(filter(None, self.node.output))]
        found = {}
        for attribute in self.node.attribute:
            owner = self.variables[self.node.input[0]] if attribute.name.startswith("keys_") else output
            old, new, value = self.types[owner], mix[owner], helper.get_attribute_value(attribute)
            renamed = attribute.name.replace(f"_{element(old)}", f"_{element(new)}")
            if attribute.HasField("t") and tensor_type(value.data_type) == old:
                attribute = helper.make_attribute(attribute.name, numpy_helper.from_array(converted(value, new)))
            elif renamed != attribute.name and renamed in self.schema.attributes:
                attribute = helper.make_attribute(renamed, converted(value, new).tolist())
            found[attribute.name] = attribute
        if mix[output] != self.types[output]:
            for name in NAMES_THE_OUTPUT_TYPE & self.schema.attributes.keys():
                found[name] = helper.make_attribute(name, code_of(mix[output]))
        return found.values()

    def variants(self):
        """Optional parts may suit only the node's own type, so this leaves some out or turns one attribute off."""
        optional = {name: each.type.name for name, each in self.schema.attributes.items() if not each.required}
        changes = [(None, []), *((each.name, []) for each in self.node.attribute if each.name in optional)]
        changes += [(name, [helper.make_attribute(name, 0)]) for name, kind in optional.items() if kind == "INT"]
        for is_bare, (name, replacement) in product((True, False), changes):
            model = copy(self.model)
            [node] = model.graph.node
            if is_bare:
                del node.input[self.schema.min_input :], node.output[max(1, self.schema.min_output) :]
            del node.attribute[:]
            node.attribute.extend([each for each in self.node.attribute if each.name != name] + replacement)
            if any(node.output):
                yield Node(model, self.data, self.schema, self.opset, self.runtime)

    def error(self, variable, type_, widely=False):
        """Gives nothing if some mix runs, and else the error of the likeliest."""
        errors = []
        for mix in self.mixes(variable, type_, widely):
            key = tuple(mix.values())
            if key not in self.errors:
                self.errors[key] = self.runtime.error_of(*self.retyped(mix))
            if not self.errors[key]:
                return ""
            errors.append(self.errors[key])
        return errors[0] if errors else "no mix of types can be passed"

    def is_evidence(self, variable):
        types = sorted(filter(can_be_passed, self.allowed[variable]), key=lambda each: each != self.types[variable])
        return "" in self.errors.values() or any(not self.error(variable, type_) for type_ in types)


def examples():
    for note in (each for each in built_in_notes().values() if each.facts.reference and each.domain == "com.microsoft"):
        for code in re.findall(r"```python\n(.*?)```", "\n".join(each.text for each in note.examples), re.DOTALL):
            with redirect_stdout(io.StringIO()):
                exec(f"{note.facts.reference}\n{code}", names := {})
            yield names["model"], [names["inputs"][each.name] for each in names["model"].graph.input]


@pytest.fixture(scope="module")
def models():
    """By operator. The node tests can be collected only once in a process."""
    collected = subprocess.run([sys.executable, "-W", "ignore", "-c", COLLECT], stdout=subprocess.PIPE, check=True)
    found = defaultdict(list)
    for model, values in (*pickle.loads(collected.stdout), *examples()):
        node = model.graph.node[0]
        has_a_body = any(each.HasField("g") for each in node.attribute)  # whose nodes would decide the result
        if not has_a_body and not any(each is None or (isinstance(each, list) and not each) for each in values):
            data = {each.name: value for each, value in zip(model.graph.input, values, strict=True)}
            found[node.domain or "ai.onnx", node.op_type].append((model, data))
    return found


def fits(node, schema):
    given = {each.name for each in node.attribute}
    return (
        {name for name, each in schema.attributes.items() if each.required} <= given <= schema.attributes.keys()
        and schema.min_input <= len(node.input) <= schema.max_input
        and schema.min_output <= len(node.output) <= schema.max_output
    )


def versions_with_nodes(data, schemas, models, runtime):
    """Gives each version at the first and the last of its opsets that the release loads."""
    [limits] = [each["releases"][runtime.release] for each in data["providers"] if each["name"] == CPU]
    for entry in data["operators"]:
        key, version = (entry["domain"], entry["name"]), entry["version"]
        schema = schemas[key][version]
        last = min([limits.get(key[0], version), *(later - 1 for later in schemas[key] if later > version)])
        fitting = [(model, values) for model, values in models[key] if fits(model.graph.node[0], schema)]
        for opset in sorted({version, last}) if version <= last else ():
            yield entry, opset, [Node(*each, schema, opset, runtime) for each in fitting]


def claims(entry):
    """Gives each data variable with what is said to run, and what cannot be told."""
    yield entry["variable"], entry["support"], entry.get("unknown", [])
    further, unknown = entry.get("further", {}), entry.get("further_unknown", {})
    for variable in further | unknown:
        yield variable, further.get(variable, []), unknown.get(variable, [])


def covers(items, type_, opset, release):
    return any(
        (item["provider"], item["type"]) == (CPU, type_)
        and item["opsets"][0] <= opset <= (item["opsets"][1] or opset)
        and Version(item["first"]) <= Version(release) <= Version(item["last"] or release)
        for item in items
    )


def fault(nodes, variable, type_, is_said_to_run):
    """Runs no more nodes than it takes to bear the claim out."""
    errors = (node.error(variable, type_) for node in nodes if node.is_evidence(variable))
    if not is_said_to_run:
        return "" if any(errors) else "is said not to run, and all nodes run"
    if not all(errors):
        return ""
    evidence = [node for node in nodes if node.is_evidence(variable)]
    if not all(node.error(variable, type_, widely=True) for node in evidence):
        return ""
    if any(variable in each.types and not each.error(variable, type_) for node in evidence for each in node.variants()):
        return ""
    return f"is said to run, and no node does: {evidence[0].error(variable, type_)[-250:]}"


@pytest.mark.parametrize(
    ("release", "least_cells", "least_running"),
    [("1.20.1", 6800, 5000), ("1.24.4", 9000, 6800), ("1.32.0", 9900, 7500)],
)
def test_what_is_said_of_the_cpu_holds_in_real_runs(release, least_cells, least_running, models, live_onnx, live_ort):
    data = json.loads(run("render", "--format", "support-data").stdout)
    schemas = defaultdict(dict)
    for schema in (*live_ort, *live_onnx):
        schemas[schema.domain or "ai.onnx", schema.name][schema.since_version] = schema
    counts, wrong = Counter(), []
    with (
        installed("onnxruntime", release, Path(sys.executable)) as folder,
        closing(Runtime(release, folder)) as runtime,
    ):
        for entry, opset, every_node in versions_with_nodes(data, schemas, models, runtime):
            for variable, support, unknown in claims(entry):
                nodes = [node for node in every_node if variable in node.types]
                if not any(node.is_evidence(variable) for node in nodes):
                    continue
                for type_ in filter(can_be_passed, nodes[0].allowed[variable]):
                    is_said_to_run = covers(support, type_, opset, release)
                    if is_said_to_run or not covers(unknown, type_, opset, release):
                        found = fault(nodes, variable, type_, is_said_to_run)
                        counts.update(cells=1, running=is_said_to_run != bool(found))
                        if found:
                            name = "{domain}.{name}-{version}".format(**entry)
                            wrong.append(f"{name} at opset {opset} with {variable}={type_} {found}")
    print(f"\n{release}: {runtime.runs} runs, {counts['cells']} cells, {counts['running']} run, {len(wrong)} wrong")
    print(*wrong, sep="\n")
    assert counts["cells"] >= least_cells
    assert counts["running"] >= least_running
    assert len(wrong) <= counts["cells"] / 1000
