"""The time and memory of the commands, on the real packages and on larger copies of them."""

import copy
import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import hf_hub_download

from opdocgen.formats import FORMATS
from tests.bench.large_inputs import chain_model
from tests.bench.measuring import ENVIRONMENT, OPDOCGEN, Job, cold, compare, comparison_header, header, verdict, warm

IMPORTS = Job([sys.executable, "-c", "import onnx, onnxruntime"])
UPSTREAM_TARGETS = """\
source = ["onnx"]
targets = [
    {format = "onnx-operators", output = "out/Operators.md"},
    {format = "onnx-changelog", output = "out/Changelog.md"},
    {format = "onnx-operators", output = "out/Operators-ml.md", domains = ["ai.onnx.ml"]},
    {format = "onnx-changelog", output = "out/Changelog-ml.md", domains = ["ai.onnx.ml"]},
]
"""


def upstream_generator():
    # It writes to the docs folder two levels above itself.
    for folder in ("copy/defs", "docs"):
        Path(folder).mkdir(parents=True)
    script = shutil.copy(Path(find_spec("onnx").origin).parent / "defs/gen_doc.py", "copy/defs")
    return Job([sys.executable, "-W", "ignore", script])


def speed():
    contrib = ["render", "--domains", "com.microsoft", "-o", "out"]
    Path("upstream.toml").write_text(UPSTREAM_TARGETS)
    comparison_header()
    compare("com.microsoft, cold", cold(*contrib), IMPORTS, 0.95)
    compare("com.microsoft, cold, one core", cold(*contrib).on_one_core(), IMPORTS.on_one_core(), 1.1)
    compare("com.microsoft, --check", warm(*contrib, "--check"), IMPORTS, 0.2)
    for command in ("show Conv", "search rotary"):
        warm(*command.split()).seconds()
        compare(f"{command}, again", warm(*command.split()), IMPORTS, 0.3)
    compare("diff 1.20.1 1.32.0", cold("diff", "1.20.1", "1.32.0"), IMPORTS, 0.6)
    compare("onnx's four files, cold", cold("render", "--config", "upstream.toml"), upstream_generator(), 0.45, 7)
    compare("html, cold", cold("render", "--format", "html", "-o", "out"), IMPORTS, 4.5, 7)


def memory():
    header("Every operator, cold", "Peak", "Target", "Result")
    for name in FORMATS:
        provider = ["--providers", "CUDA"] if name == "support" else []
        peak = cold("render", "--format", name, *provider, "-o", "out/all").peak_megabytes()
        print(f"| {name} | {peak:.0f} MB | {verdict(peak, 250)} |", flush=True)


def _contrib_snapshot():
    command = [*OPDOCGEN, "render", "--domains", "com.microsoft", "--format", "json"]
    return json.loads(subprocess.check_output(command, env=ENVIRONMENT))


def many_operators(real, count):
    """Renders copies of the com.microsoft operators and their kernels, no two with the same name or text."""
    operators, kernels = [], []
    for number in range(count):
        operator = copy.deepcopy(real["operators"][number % len(real["operators"])])
        name = f"{operator['name']}{number}"
        for kernel in real["kernels"]:
            if kernel["operator"] == operator["name"]:
                kernels.append({**kernel, "operator": name})
        for key in ("attributes", "inputs", "outputs", "type_constraints"):
            for member in operator.get(key, ()):
                member["description"] = f"{member.get('description', '')} Copy {number}."
        operators.append({**operator, "name": name, "doc": f"{operator.get('doc', '')}\nCopy {number}."})
    Path(f"{count}.json").write_text(json.dumps({**real, "operators": operators, "kernels": kernels}))
    return cold("render", "--source", f"{count}.json", "-o", "out")


def many_releases(real, count):
    """Renders com.microsoft with a history in which each release adds an attribute to every tenth operator."""
    snapshot, paths = copy.deepcopy(real), []
    for number in range(count):
        snapshot["packages"][0]["version"] = f"2.{number}.0"
        for operator in snapshot["operators"][number % 10 :: 10]:
            operator.setdefault("attributes", []).append({"name": f"added_{number}", "type": "int"})
        paths.append(f"release-{number}.json")
        Path(paths[-1]).write_text(json.dumps(snapshot))
    return cold("render", "--source", paths[-1], "--history", *paths[:-1], "-o", "out")


def many_versions(real, count):
    """Renders one operator, of which each version adds a sentence and changes a default."""
    operator = next(each for each in real["operators"] if each["name"] == "GroupQueryAttention")
    versions = []
    for number in range(1, count + 1):
        attributes = [*operator["attributes"], {"name": "size", "type": "int", "default": number}]
        doc = f"{operator['doc']}\nThis is version {number}."
        versions.append({**operator, "domain": "com.example", "version": number, "doc": doc, "attributes": attributes})
    Path(f"versions-{count}.json").write_text(json.dumps({"operators": versions}))
    return cold("render", "--source", f"versions-{count}.json", "-o", "out")


def many_notes(count):
    """Renders small operators, each with a note that links to the note before it."""
    folder = Path(f"notes-{count}/com.example")
    folder.mkdir(parents=True)
    operators = [{"name": f"Op{number}", "domain": "com.example", "inputs": ["X"]} for number in range(count)]
    for number in range(count):
        Path(folder, f"Op{number}.md").write_text(f"Note *{number}* follows [another](Op{max(number - 1, 0)}.md).\n")
    Path(f"noted-{count}.json").write_text(json.dumps({"operators": operators}))
    return cold("render", "--source", f"noted-{count}.json", "--notes", str(folder.parent), "-o", "out")


def growth():
    real = _contrib_snapshot()
    comparison_header()
    compare("10,000 operators against 1,000", many_operators(real, 10_000), many_operators(real, 1000), 11, 3)
    compare("4,000 notes against 400", many_notes(4000), many_notes(400), 11, 3)
    compare("1,000 versions against 100", many_versions(real, 1000), many_versions(real, 100), 11, 3)
    compare("100 releases against 10", many_releases(real, 100), many_releases(real, 10), 11, 3)


def models():
    comparison_header()
    minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    compare("compat on MiniLM", warm("compat", minilm), IMPORTS, 1.5, 11)
    large, small = (warm("compat", chain_model(nodes), "--no-confirm") for nodes in (100_000, 10_000))
    compare("compat --no-confirm on 100,000 nodes against 10,000", large, small, 11, 3)
