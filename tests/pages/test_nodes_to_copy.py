"""The node under "Make a Node" loads and runs, for each version that has a CPU kernel."""

from dataclasses import replace

import onnx
import pytest

import opdocgen
from opdocgen.history.support import running, supported_types
from opdocgen.model.providers import CPU
from opdocgen.pages import Content
from opdocgen.pages.operator import VersionPage
from opdocgen.pages.site import Site
from tests.helpers.kernel_cases import generators
from tools.history.nodes import Probe, build, own_types, patterns_for
from tools.history.sessions import sessions_of

NEEDS_AVX512 = ("com.microsoft", "MatMulFpQ4")


def probes(schema, node, coverage):
    """Gives models of the node, with the inputs of each known node of its operator in turn."""
    given = [position for position, name in enumerate(node.input) if name]
    for pattern in patterns_for(schema):
        if set(given) <= pattern.inputs.keys():
            fed = replace(pattern, inputs={at: pattern.inputs[at] for at in given}, outputs=len(node.output))
            own = own_types(pattern, schema)
            for row in coverage.combinations:
                types = {each.name: each.types[0] for each in schema.type_constraints}
                for name, listed in row.items():
                    types[name] = next(
                        (t for t in (own.get(name), "tensor(float)") if t in listed), *listed[:1] or [""]
                    )
                types |= {name: own[name] for name in own if name not in row}
                probe = build(schema, fed, types, coverage.first_opset, ())
                model = onnx.ModelProto.FromString(probe.model)
                del model.graph.node[0].attribute[:]
                model.graph.node[0].attribute.extend(node.attribute)
                yield Probe(model.SerializeToString(), probe.feeds)


@pytest.mark.slow
@pytest.mark.network
def test_each_loads_and_runs():
    site, failures, count = Site(Content(opdocgen.load("onnxruntime"))), {}, 0
    cpu = next(each for each in site.kernel_sets if each.provider == CPU)
    with sessions_of(cpu) as sessions:
        for operator in site.catalog.operators:
            # test_explanations.py runs the nodes that have cases.
            for schema in operator.versions if operator.key not in {*generators(), NEEDS_AVX512} else ():
                if (coverage := cpu.coverage(schema)) and running(supported_types(cpu, schema)):
                    exec(VersionPage(site, operator, schema).node_call, names := {})
                    errors = []
                    for probe in probes(schema, names["node"], coverage[0]):
                        errors.append(sessions.run(probe).error)
                        if not errors[-1]:
                            break
                    else:
                        failures[f"{operator.qualified_name}-{schema.version}"] = errors[:1]
                    count += 1
    assert count > 400
    assert not failures, "\n".join(f"{name}: {str(errors)[-170:]}" for name, errors in failures.items())
