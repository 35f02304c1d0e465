"""Where releases come from. Each index here is a folder, with a made-up onnx that says that it was found."""

import os
import zipfile
from pathlib import Path

import pytest

from tests.support import refusal, write

FOUND = "from the own index"


@pytest.fixture(autouse=True)
def _own_index(_in_empty_folder, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "UV_OFFLINE": "1",
        "UV_NO_CACHE": "1",
        "XDG_CONFIG_HOME": str(Path("config").resolve()),
    }.items():
        monkeypatch.setenv(name, value)
    name = "onnx-0.0.7-py3-none-any.whl"
    write("index/onnx/index.html", f'<a href="{name}">{name}</a>')
    files = {
        "onnx/__init__.py": f"raise SystemExit({FOUND!r})",
        "onnx-0.0.7.dist-info/METADATA": "Metadata-Version: 2.1\nName: onnx\nVersion: 0.0.7\n",
        "onnx-0.0.7.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files["onnx-0.0.7.dist-info/RECORD"] = "".join(f"{path},,\n" for path in [*files, "onnx-0.0.7.dist-info/RECORD"])
    with zipfile.ZipFile(f"index/onnx/{name}", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def said(**options):
    return refusal("list", "--source", "onnx==0.0.7", **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PIP_INDEX_URL", "index"),
        ("PIP_FIND_LINKS", "index/onnx"),
        ("UV_FIND_LINKS", "index/onnx"),
        ("UV_DEFAULT_INDEX", "index"),
    ],
)
def test_a_variable_with_a_relative_path(name, value):
    assert FOUND not in said()
    assert FOUND in said(env={name: value})


def test_pips_config_file():
    write("config/pip/pip.conf", f"[global]\nindex_url = {Path('index').resolve().as_uri()}\n")
    assert FOUND in said()
    assert FOUND not in said(env={"PIP_NO_INDEX": "1"})
    assert FOUND not in said(env={"PIP_CONFIG_FILE": os.devnull})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.toml", "override-dependencies = ['onnx==9']\n[[index]]\nurl = 'index'\ndefault = true"),
        ("pyproject.toml", "[tool.uv]\nconstraint-dependencies = ['onnx>9']\nfind-links = ['index/onnx']"),
        ("uv.toml", "[pip]\nindex-url = './index'"),
    ],
)
def test_a_projects_index_counts_and_its_overrides_do_not(name, text):
    write(name, text)
    Path("below").mkdir()
    assert FOUND in said(cwd="below")
