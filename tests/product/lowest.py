"""Runs the main commands. `make test-lowest` does so with the lowest versions that pyproject.toml allows.

It needs no test tool, whose own requirements could raise those versions.
"""

import os
import pty
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import onnx

from opdocgen.formats import FORMATS

COMMAND = [sys.executable, "-m", "opdocgen"]
SMALL = str(Path(__file__).resolve().parents[1] / "data" / "small.yaml")
MODEL = """<ir_version: 8, opset_import: ["": 11]>
g (float[2, 2] x) => (float[2, 2] y) { t = Cast<to=1>(x) y = Softmax(t) }"""


def expect(words, *arguments):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, ""), (arguments, done.stderr)
    assert words in done.stdout, arguments


def expect_on_terminal(words, *arguments):
    shown = []
    status = pty.spawn(
        [*COMMAND, *arguments], lambda reader: shown.append(os.read(reader, 65536)) or (shown[-1] and b".")
    )
    assert (status, words.encode() in b"".join(shown)) == (0, True), b"".join(shown)[-2000:]


def main():
    expect("wrote", "render", "--domains", "com.microsoft")
    expect("", "render", "--domains", "com.microsoft", "--check")
    for name in FORMATS:
        expect("wrote", "render", "--source", SMALL, "--format", name, "-o", name)
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    Path("model.onnxtxt").write_text(MODEL)
    # The gate passes only if the rank of `t` is inferred.
    expect("Softmax", "diff", "13", "--model", "model.onnx", "--all", "--fail-on", "breaking")
    expect(": loads in onnxruntime", "compat", "model.onnxtxt")
    expect("RotaryEmbedding", "search", "rotary")
    expect("ai.onnx.Abs", "list", "--provider", "CPU", "--type", "float")
    expect("ai.onnx.Abs", "list", "--source", "onnxruntime==1.22.1")
    expect("", "lint", "--ops", "Abs")
    expect_on_terminal("Attributes", "show", "Cast")
    expect_on_terminal("Summary", "list", "--ops", "Abs")
    Path("sphinx/conf.py").write_text("extensions = ['opdocgen.sphinx']")
    subprocess.run([sys.executable, "-m", "sphinx", "-q", "-W", "sphinx", "site"], check=True)
    print("\nThe main commands work.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["OPDOCGEN_CACHE_DIR"] = str(Path(folder, "cache"))
        os.environ["PAGER"] = "cat"  # a real one would wait for a key
        main()
