"""Whether a kernel takes a node's actual types."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from msgspec import Struct

from opdocgen.analysis.runtimes.signatures import short_type
from opdocgen.base.words import all_of, one_of
from opdocgen.history.support import FLOAT, HALF
from opdocgen.model import datatypes
from opdocgen.model.graph import NodeSignature, ValueTypes, variable_types
from opdocgen.model.kernels import KernelSet, kernel_types, serves
from opdocgen.model.release import Kernel
from opdocgen.model.schema import Schema


def takes(listed: Mapping[str, Iterable[str]], types: Mapping[str, str]) -> bool:
    """Tells whether the listed types of each variable include the actual one. A type that is not known fits."""
    return all(variable not in types or types[variable] in taken for variable, taken in listed.items())


def _as_float(types: ValueTypes) -> ValueTypes:
    return tuple(FLOAT if type_ == HALF else type_ for type_ in types)


def _serves_node(kernel: Kernel, schema: Schema, opset: int) -> bool:
    """A vendor's range is one of a model's opsets, and may start or end inside a version."""
    if kernel.opsets:
        return kernel.first <= opset and (kernel.last is None or opset <= kernel.last)
    return serves(kernel, schema)


class Shortfall(Struct, frozen=True):
    """How a provider's kernels fall short of a node. Both texts are empty if it has none for the operator."""

    wanted: str = ""
    """What no kernel takes, such as "double" or "version 22"."""
    offered: str = ""
    """What comes closest, such as "for float" or "up to opset 21"."""


class NodeKernels:
    """The kernels of one provider that serve the version which a node is of."""

    def __init__(self, form: NodeSignature, schema: Schema, kernel_sets: Iterable[KernelSet]) -> None:
        self._form = form
        self._schema = schema
        self._opset = form.opset or schema.version
        self._of_any_version: list[Kernel] = []
        self._versions = {schema.version}
        self.refusal_notes: list[str] = []
        """A vendor's reasons for having none."""
        for kernel_set in kernel_sets:
            self._of_any_version += kernel_set.kernels(form.key)
            self._versions.update(kernel_set.release.versions_by_operator.get(form.key, ()))
            self.refusal_notes += kernel_set.refusal_notes(schema)
        serving = [kernel for kernel in self._of_any_version if _serves_node(kernel, schema, self._opset)]
        self._kernels = [replace(kernel, types=kernel_types(kernel, schema)) for kernel in serving]
        self._types = variable_types(schema, form.inputs, form.outputs)

    def fitting(self) -> list[Kernel]:
        return [kernel for kernel in self._kernels if takes(kernel.types, self._types)]

    def has_one_after_casts(self) -> bool:
        """On the CPU, onnxruntime casts the values of a node that reads float16 to float."""
        if HALF not in self._form.inputs and "" not in self._form.inputs:
            return False
        types = variable_types(self._schema, _as_float(self._form.inputs), _as_float(self._form.outputs))
        return any(takes(kernel.types, types) for kernel in self._kernels)

    def _misfits(self, kernel: Kernel) -> list[str]:
        return [variable for variable, taken in kernel.types.items() if not takes({variable: taken}, self._types)]

    def _nearest_opsets(self) -> str:
        vendor_ends = [each.last for each in self._of_any_version if each.opsets and each.last]
        if earlier := [end for end in vendor_ends if end < self._opset]:
            return f"up to opset {max(earlier)}"
        ends = [each.last or each.first for each in self._of_any_version if each.first < self._schema.version]
        if ends:
            # A kernel is used until the next version of the operator takes effect.
            following = [version for version in self._versions if version > max(ends)]
            return f"up to opset {min(following) - 1 if following else max(ends)}"
        return f"from opset {min(each.first for each in self._of_any_version)}"

    def _has_each_type_somewhere(self) -> bool:
        variables = {variable for kernel in self._kernels for variable in self._misfits(kernel)}
        return all(any(each not in self._misfits(kernel) for kernel in self._kernels) for each in variables)

    def _lack_of_combination(self, nearest: Kernel) -> Shortfall:
        known = [variable for variable in nearest.types if variable in self._types]
        misfits = self._misfits(nearest)
        wanted = [f"{variable} = {short_type(self._types[variable])}" for variable in known]
        offered = [f"{variable} = {one_of(list(map(short_type, nearest.types[variable])))}" for variable in misfits]
        return Shortfall(f"{all_of(wanted)} together", f"with {all_of(offered)} instead")

    def shortfall(self) -> Shortfall:
        if not self._of_any_version:
            return Shortfall()
        if not self._kernels:
            is_by_opset = any(each.opsets for each in self._of_any_version)
            wanted_version = f"opset {self._opset}" if is_by_opset else f"version {self._schema.version}"
            return Shortfall(wanted_version, self._nearest_opsets())
        misfits = self._misfits(min(self._kernels, key=lambda kernel: len(self._misfits(kernel))))
        nearest = [kernel for kernel in self._kernels if self._misfits(kernel) == misfits]
        has_one_variable = len({variable for kernel in self._kernels for variable in kernel.types}) == 1
        if self._has_each_type_somewhere():
            return self._lack_of_combination(nearest[0])
        wanted, offered = [], []
        for variable in misfits:
            label = "" if has_one_variable else f"{variable} = "
            taken = datatypes.ordered(type_ for kernel in nearest for type_ in kernel.types[variable])
            wanted.append(label + short_type(self._types[variable]))
            offered.append(label + ", ".join(map(short_type, taken)))
        return Shortfall(" and ".join(wanted), f"for {' and '.join(offered)}")
