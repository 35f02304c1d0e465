"""A real Windows Python with real Windows wheels, run by Wine on Debian."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

FOLDER = Path(__file__).parents[1] / ".venv-windows"
PYTHON_VERSION = "3.11"
_COMMAND_SECONDS = 300
_DEBIAN_PACKAGES = (
    "wine",
    "wine64",
    "xvfb",
    "xauth",
    "gcc-mingw-w64-x86-64-win32",
    "mesa-vulkan-drivers",
    "libvulkan1",
)
_VULKAN_DRIVERS = Path("/usr/share/vulkan/icd.d")
_WINE, _SERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"
COMPILER = "x86_64-w64-mingw32-gcc-win32"
# Without these, Wine offers to download .NET and a browser, and opens a debugger's window on a crash.
_NO_DIALOGS = "mscoree=;mshtml=;winedbg.exe=d"
# NumPy calls functions that the C runtime of Wine 8 lacks. The Python comes with Microsoft's own.
_MICROSOFTS_RUNTIME = "ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1=n,b"


def windows_path(path: Path) -> str:
    """Gives the name that a file has under Wine, where the drive Z is the whole file system."""
    return "Z:" + str(path.absolute()).replace("/", "\\")


def _install_wine() -> None:
    has_programs = Path(_WINE).exists() and all(map(shutil.which, ("xvfb-run", "xauth", COMPILER)))
    if has_programs and any(_VULKAN_DRIVERS.glob("lvp_*")):
        return
    if not shutil.which("apt-get") or os.geteuid() != 0:
        sys.exit(f"Wine is missing; install Debian's packages {' '.join(_DEBIAN_PACKAGES)}")
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *_DEBIAN_PACKAGES]
    subprocess.run(install, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"}, check=True)


class Windows:
    """One installation, which lies wholly in one folder."""

    def __init__(self, folder: Path = FOLDER) -> None:
        self._folder = folder.absolute()
        self.python = self._folder / "python" / "python.exe"

    def _environment(self, overrides: str) -> dict[str, str]:
        # Paths and settings of the Linux side would mislead the Windows Python.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "OPDOCGEN"))}
        own = {"WINEPREFIX": str(self._folder / "prefix"), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": overrides}
        # Wine decodes file names and arguments by the locale.
        return {**inherited, **own, "LC_ALL": "C.UTF-8", "ORT_DISABLE_TELEMETRY": "1"}

    def set_up(self) -> None:
        """Installs Wine and the Python, unless they are there."""
        _install_wine()
        ready = self._folder / "ready"
        if ready.exists():
            return
        if not shutil.which("micromamba"):
            sys.exit("micromamba is missing; install it, since it fetches the Windows Python from conda-forge")
        shutil.rmtree(self._folder, ignore_errors=True)
        create = ["micromamba", "create", "-y", "-q", "--platform", "win-64", "-c", "conda-forge"]
        subprocess.run([*create, "-p", self.python.parent, f"python={PYTHON_VERSION}"], check=True)
        boot = f"{_WINE} wineboot -i && {_WINE} winecfg -v win10 && {_SERVER} -w"
        subprocess.run(
            ["xvfb-run", "-a", "sh", "-c", boot], env=self._environment(_NO_DIALOGS), capture_output=True, check=True
        )
        ready.touch()

    def install(self, *arguments: str | Path, folder: Path | None = None) -> None:
        """Installs Windows wheels from the Linux side, since uv itself does not run under Wine."""
        platform = ["--python-version", PYTHON_VERSION, "--python-platform", "x86_64-pc-windows-msvc"]
        target = ["--target", folder or self.python.parent / "Lib" / "site-packages"]
        subprocess.run([sys.executable, "-m", "uv", "pip", "install", "-q", *platform, *target, *arguments], check=True)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keeps Wine's services up. Started by a command, they would hold its pipes open after it has ended."""
        environment = self._environment(_NO_DIALOGS)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([_SERVER, "--persistent"], env=environment, **quiet)
        try:
            subprocess.run([_WINE, "cmd", "/c", "exit"], env=environment, check=True, **quiet)
            yield
        finally:
            subprocess.run([_SERVER, "--kill"], env=environment, **quiet)

    def command(self, *arguments: str | Path) -> list[str | Path]:
        return [_WINE, self.python, *arguments]

    def environment(self, native_libraries: str = "") -> dict[str, str]:
        """Gives the Python's environment. Libraries that lie beside it can be named to come before Wine's own."""
        overrides = [_NO_DIALOGS, _MICROSOFTS_RUNTIME, native_libraries and f"{native_libraries}=n,b"]
        return self._environment(";".join(filter(None, overrides)))

    def run(
        self, *arguments: str, cwd: Path = Path(), variables: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs the Python with pipes for all three streams, which is what it needs under Wine."""
        command, environment = self.command(*arguments), self.environment() | dict(variables or {})
        return subprocess.run(
            command, cwd=cwd, env=environment, input=b"", capture_output=True, timeout=_COMMAND_SECONDS
        )
