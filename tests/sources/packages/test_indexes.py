"""Where releases come from. Each index here is a folder, with a made-up onnx that says that it was found."""

import os
import shutil
import ssl
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from opdocgen.sources.packages.index_settings import prepare_uv
from tests.helpers.support import read, refusal, write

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


def test_a_named_index_and_a_constraint_with_relative_paths():
    assert FOUND in said(env={"UV_INDEX": "mine=./index"})
    for constraint, is_found in (("onnx<1", True), ("onnx>1", False)):
        write("constraints.txt", constraint)
        printed = said(env={"UV_INDEX": "index", "UV_CONSTRAINT": "constraints.txt"})
        assert (FOUND in printed, "No solution" in printed) == (is_found, not is_found)


def test_no_override_puts_another_release_in_its_place():
    arguments, env = ["list", "--source", "onnx==0.0.8"], {"UV_FIND_LINKS": "index/onnx"}
    write("overrides.txt", "onnx==0.0.7")
    assert FOUND not in refusal(*arguments, env={**env, "UV_OVERRIDE": str(Path("overrides.txt").resolve())})
    write("config/uv/uv.toml", "override-dependencies = ['onnx==0.0.7']")
    assert "uv installed 0.0.7 when asked for onnx==0.0.8" in refusal(*arguments, env=env)


class Proxy(SimpleHTTPRequestHandler):
    """Answers for any host from the working folder."""

    def translate_path(self, path):
        return super().translate_path(urlsplit(path).path)


@contextmanager
def serving(context=None):
    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def online(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("UV_OFFLINE")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


def test_pips_proxy(online):
    with serving() as closed:
        pass
    with serving() as proxy:
        index = {"PIP_INDEX_URL": f"http://{closed}/index"}
        assert FOUND not in said(env=index)
        assert FOUND in said(env={**index, "PIP_PROXY": proxy})


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_pips_certificate(online):
    new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    subprocess.run([*new, "-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem"], check=True)
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE", "-subj", "/CN=index"]
    subprocess.run([*new, *leaf, "-CA", "ca.pem", "-CAkey", "ca.key", "-keyout", "key", "-out", "cert"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with serving(context) as address:
        index = {"PIP_INDEX_URL": f"https://{address}/index"}
        assert FOUND not in said(env=index)
        assert FOUND in said(env={**index, "PIP_CERT": "ca.pem"})


def test_uvs_certificate_setting_is_passed_on():
    write("uv.toml", "system-certs = true")
    Path("empty").mkdir()
    prepare_uv(Path("empty"))
    assert "system-certs = true" in read("empty/uv.toml")


def test_settings_that_lead_nowhere_do_not_stop_the_search():
    write("below/pyproject.toml", "tool = 1")
    write("empty.toml", "")
    links = f"~no-such-user/wheels {Path('index/onnx').resolve()}"
    assert FOUND in said(env={"PIP_FIND_LINKS": links})
    options = ("--config", "../empty.toml", "--source", "onnx==0.0.7")
    assert FOUND in refusal("list", *options, cwd="below", env={"UV_FIND_LINKS": "../index/onnx"})
