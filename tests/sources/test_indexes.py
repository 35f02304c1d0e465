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

from tests.helpers.support import read, refusal, write

pytestmark = pytest.mark.slow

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
    assert "no such release" in refusal(*arguments, env=env)


class Proxy(SimpleHTTPRequestHandler):
    """Answers for any host from the working folder."""

    def do_GET(self):
        status = self.path.split("/")[1]
        return self.send_error(int(status)) if status.isdecimal() else super().do_GET()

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


def test_settings_that_lead_nowhere_do_not_stop_the_search():
    write("below/pyproject.toml", "tool = 1")
    write("empty.toml", "")
    links = f"~no-such-user/wheels {Path('index/onnx').resolve()}"
    assert FOUND in said(env={"PIP_FIND_LINKS": links})
    options = ("--config", "../empty.toml", "--source", "onnx==0.0.7")
    assert FOUND in refusal("list", *options, cwd="below", env={"UV_FIND_LINKS": "../index/onnx"})


def test_uv_reads_its_own_settings():
    write("uv.toml", "[[index]]\nurl = 'index'\ndefault = true")
    assert FOUND in said(env={"UV_NO_CONFIG": "0"})
    assert FOUND not in said(env={"UV_NO_CONFIG": "1"})


@pytest.mark.parametrize("table", ["[tool.uv]", "[tool.uv.pip]\noutput-file = 'requirements.txt'"])
def test_pips_indexes_do_not_count_beside_one_for_uv(table):
    write("other/onnx/index.html", ""), write("requirements.txt", "mine")
    write("pyproject.toml", f"{table}\nindex-url = './other'")
    assert FOUND not in said(env={"PIP_EXTRA_INDEX_URL": "index", "PIP_FIND_LINKS": "index/onnx"})
    assert read("requirements.txt") == "mine"


@pytest.mark.parametrize("variable", ["PIP_INDEX_URL", "UV_DEFAULT_INDEX"])
def test_no_error_shows_more_of_an_address_than_its_host(online, variable):
    with serving() as host:
        for address in (f"{host}/400/SECRET", f"{host}/400?key=SECRET", f"me:a/SECRET@{host}", f"me:a#SECRET@{host}"):
            printed = said(env={variable: f"http://{address}"})
            assert ("SECRET" in printed, "uv says" in printed) == (False, True)


def test_broken_settings_are_not_quoted():
    write("config/pip/pip.conf", "index-url = https://me:SECRET@example.org/simple\n")
    assert ("SECRET" in said(), "pip.conf" in said()) == (False, True)
    assert "SECRET" not in refusal("list", "--source", "https://me:SECRET@example.org/ops.yaml")


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_login(online, status):
    with serving() as host:
        assert "refused the login" in said(env={"PIP_INDEX_URL": f"http://{host}/{status}"})
