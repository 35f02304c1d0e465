"""Installs a release of onnx or onnxruntime into a folder of its own."""

import configparser
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import platformdirs
from filelock import FileLock, Timeout
from packaging.version import Version

from opdocgen.base import OpdocgenError, cache, hosts_only, limits, log
from opdocgen.base.files import expanded, real
from opdocgen.sources.specs import is_plugin_package


def requirements_of(distribution: str, version: str) -> list[str]:
    """Gives the release and, for a build of onnxruntime, numpy. Only its Python tools need the other packages."""
    requirements = [f"{distribution}=={version}"]
    if distribution.startswith("onnxruntime") and not is_plugin_package(distribution):
        # It was built for numpy 1 up to 1.18, and not all of those releases say so.
        requirements.append("numpy<2" if Version("1") <= Version(version) < Version("1.19") else "numpy")
    return requirements


def _failure(requirement: str, said: str) -> OpdocgenError:
    if re.search(r"\b(401 Unauthorized|403 Forbidden)\b", said):
        reason = "the package index refused the login; check the credentials in your index settings"
    elif "no version of" in said or "was not found in the" in said:
        reason = "the package index has no such release; check the version number and your index settings"
    elif "wheel" in said and "No solution" in said:
        reason = "it has no wheel for this Python on this platform; name a Python that it supports with --python"
    else:
        reason = f"uv says: {hosts_only(said)[:300]}; check the network and your index settings"
    return OpdocgenError(f"cannot install {requirement}: {reason}")


def _sync(requirements: list[str], interpreter: Path, folder: Path) -> None:
    """Unlike `install`, this ignores the project's overrides and constraints, which could change the release."""
    flags, variables = pip_settings_for_uv(interpreter)
    options = ["--python", str(interpreter), "--target", str(folder), "--only-binary", ":all:", *flags]
    done = run_uv(["sync", *options], "\n".join(requirements), os.environ | variables)
    if done.returncode:
        raise _failure(requirements[0], " ".join(done.stderr.decode(errors="replace").split()))


def _checked_contents(distribution: str, version: str, folder: Path) -> metadata.Distribution:
    """Refuses a package that only has the name of a build."""
    package = distribution.partition("-")[0]
    [found] = metadata.distributions(name=distribution, path=[str(folder)])
    # onnxruntime-extensions and the like are no builds of onnxruntime.
    is_a_build = any(file.parts == (package, "__init__.py") for file in found.files or ())
    if not (is_a_build or is_plugin_package(distribution)):
        raise OpdocgenError(
            f"{distribution} {version} is not a build of {package}, and has no schemas to read; "
            "if it holds a custom-op library, install it and name that file with --source"
        )
    return found


def _install(distribution: str, version: str, interpreter: Path, folder: Path) -> None:
    log.info("Installing %s==%s", distribution, version)
    _sync(requirements_of(distribution, version), interpreter, folder)
    found = _checked_contents(distribution, version, folder)
    if distribution.partition("-")[0] == "onnx" and found.requires:
        _sync([f"{distribution}=={version}", *found.requires], interpreter, folder)


@contextmanager
def installed(distribution: str, version: str, interpreter: Path) -> Iterator[Path]:
    """Gives a temporary folder that holds the release and what it needs."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as name:
        _install(distribution, version, interpreter, Path(name))
        yield Path(name)


def _size(folder: Path) -> int:
    """Leaves out the bytecode, which comes with use."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")


def _prune(shelf: Path) -> None:
    """Removes the releases that were used longest ago, until the rest fit the limit. The newest always stays."""
    total = 0
    for mark in sorted(shelf.glob("*.size"), key=lambda mark: mark.stat().st_mtime_ns, reverse=True):
        is_newest = total == 0
        total += _size(mark.with_suffix(""))
        if total > limits.RELEASES_BYTES and not is_newest:
            with suppress(Timeout), FileLock(mark.with_suffix(".lock"), timeout=0):  # another run may be using it
                mark.unlink()
                shutil.rmtree(mark.with_suffix(""))


@contextmanager
def kept(distribution: str, version: str, interpreter: Path) -> Iterator[Path]:
    """Gives the release's folder in the cache, and installs it there if it is missing or damaged."""
    shelf = cache.folder().absolute() / "releases"
    name = f"{distribution}-{version}-{cache.digest(ascii(real(interpreter)), sys.version)[:8]}"
    folder, mark = shelf / name, shelf / f"{name}.size"
    with ExitStack() as stack:
        try:
            shelf.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(shelf / f"{name}.lock"))
        except OSError:  # a cache that cannot be written costs only time
            yield stack.enter_context(installed(distribution, version, interpreter))
            return
        if not mark.is_file() or mark.read_bytes() != b"%d" % _size(folder):
            shutil.rmtree(folder, ignore_errors=True)
            _install(distribution, version, interpreter, folder)
            mark.write_bytes(b"%d" % _size(folder))
            with suppress(OSError):
                _prune(shelf)
        mark.touch()
        yield folder


# The options of pip that say how to connect, and that hold whichever index is used.
_CONNECTION_VARIABLES = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTP_PROXY", "HTTPS_PROXY"),
    "trusted-host": ("UV_INSECURE_HOST",),
}
_INDEX_OPTIONS = {"index-url", "extra-index-url", "find-links", "no-index"}


def run_uv(arguments: list[str], requirements: str, variables: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    """Runs a command of `uv pip`. Its messages are not wrapped, so that no address in them is cut in two."""
    command = [sys.executable, "-P", "-m", "uv", "pip", *arguments, "--color", "never", "--quiet", "-"]
    environment = {**variables, "UV_NO_WRAP": "1"}
    return subprocess.run(command, input=requirements.encode(), env=environment, capture_output=True)


def _pip_files() -> list[Path]:
    """Gives pip's config files. A later one wins."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    system = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    folders = [*map(Path, system), Path("/etc")]
    if named and Path(named).exists():  # it takes the place of the user's own files
        return [*(folder / name for folder in folders), Path(sys.prefix, name), Path(named)]
    folders += Path.home() / ".pip", Path.home() / ".config/pip"
    folders += platformdirs.user_config_path("pip", appauthor=False, roaming=True), Path(sys.prefix)
    return [folder / name for folder in folders]


def _pip_options() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    for path in _pip_files():
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a password.
            raise OpdocgenError(
                f"pip's settings in {path} cannot be read; save it as UTF-8, with each key once and below [global]"
            ) from None
    given: list[tuple[str, str]] = []
    for section in ("global", "install"):
        if parser.has_section(section):
            given += parser.items(section)
    given += [(name.removeprefix("PIP_"), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value.strip() for key, value in given if value.strip()}


def _existing(locations: str) -> list[str]:
    """pip passes over a missing folder, where uv would stop."""
    found = []
    for location in locations.split():
        if location.startswith("file:"):
            location = url2pathname(urlsplit(location).path)
        if "://" in location:
            found.append(location)
        elif (path := Path(expanded(location))).exists():
            found.append(path.absolute().as_uri())
    return found


def _indexes_of_uv(interpreter: Path, flags: list[str], variables: Mapping[str, str]) -> bytes | None:
    """Has uv compile nothing, and write down the indexes that it would use."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
        listed = Path(folder, "indexes.txt")
        options = ["--python", str(interpreter), "--emit-index-url", "--no-header", "--output-file", str(listed)]
        run_uv(["compile", *options, *flags], "", variables)
        lines = listed.read_bytes().splitlines() if listed.exists() else None
    return None if lines is None else b" ".join(line for line in lines if b"index-url " in line)


def _has_own_index(interpreter: Path) -> bool:
    plain = {name: value for name, value in os.environ.items() if not name.startswith("UV_")} | {"UV_NO_CACHE": "1"}
    return _indexes_of_uv(interpreter, [], os.environ) != _indexes_of_uv(interpreter, ["--no-config"], plain)


def pip_settings_for_uv(interpreter: Path) -> tuple[list[str], dict[str, str]]:
    """Gives uv's flags and variables. Addresses go into variables, since any user can read a command line."""
    options, flags, variables = _pip_options(), list[str](), {}
    if "://" not in options.get("proxy", "://"):
        options["proxy"] = f"http://{options['proxy']}"
    for option in _CONNECTION_VARIABLES.keys() & options.keys():
        for name in _CONNECTION_VARIABLES[option]:
            if not (os.environ.get(name) or os.environ.get(name.lower())):
                variables[name] = expanded(" ".join(options[option].split()) if "host" in option else options[option])
    if _INDEX_OPTIONS.isdisjoint(options) or _has_own_index(interpreter):
        return flags, variables
    if "index-url" in options:
        variables["UV_DEFAULT_INDEX"] = expanded(options["index-url"])
    if further := _existing(options.get("extra-index-url", "")):
        variables["UV_EXTRA_INDEX_URL"] = " ".join(further)
        variables["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")  # as pip does
    if links := _existing(options.get("find-links", "")):
        variables["UV_FIND_LINKS"] = ",".join(filter(None, [os.environ.get("UV_FIND_LINKS"), *links]))
    if options.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        flags.append("--no-index")
    return flags, variables
