"""Software devices, on which the providers for GPUs list their kernels and start sessions on any Linux machine."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opdocgen.sources.wheels import requirements_of
from tools.wine import COMPILER, FOLDER, Windows, windows_path

_VULKAN = FOLDER.with_name(".venv-vulkan")
# Wine lacks the last. DirectML does without its functions, but would search the disk for it in each session.
_STOOD_IN_FOR = ("d3d12", "dxgi", "dxcore", "api-ms-win-appmodel-unlock-l1-1-0")


def vulkan_variables() -> dict[str, str]:
    """Installs a software Vulkan driver, and gives the variables under which the WebGPU plugin takes it."""
    driver = _VULKAN / "share/vulkan/icd.d/lvp_icd.x86_64.json"
    if not driver.exists():
        if not shutil.which("micromamba"):
            sys.exit("micromamba is missing; install it, since it fetches the Vulkan driver from conda-forge")
        # Debian 12's own driver is too old for the plugin.
        packages = ["mesa-lavapipe", "libvulkan-loader"]
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p", _VULKAN, *packages]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL)
    return {
        "VK_DRIVER_FILES": str(driver),
        "LD_LIBRARY_PATH": str(_VULKAN / "lib"),
        "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
    }


def _windows() -> Windows:
    """This is not the installation of `make test-windows`, which must have no libraries of ours."""
    return Windows(FOLDER.with_name(".venv-direct3d"))


@contextmanager
def direct3d() -> Iterator[None]:
    """Sets Wine up with a software Direct3D 12 device, and keeps it running for this process and its children."""
    windows = _windows()
    windows.set_up()
    source = Path(__file__).with_name("direct3d.c")
    for name in _STOOD_IN_FOR:
        library = windows.python.with_name(f"{name}.dll")
        subprocess.run([COMPILER, "-shared", "-o", library, source, source.with_suffix(".def")], check=True)
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as display:
        former = os.environ.get("DISPLAY", "")
        os.environ["DISPLAY"] = f":{display.stdout.readline().decode().strip()}"
        try:
            with windows.running():
                yield
        finally:
            os.environ["DISPLAY"] = former
            display.terminate()


@contextmanager
def windows_wheel(package: str, version: str) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    """Installs a wheel, and gives the command and the environment of a Python that has it. It needs `direct3d`."""
    windows = _windows()
    with tempfile.TemporaryDirectory() as folder:
        windows.install(*requirements_of(package, version), folder=Path(folder))
        variables = {"PYTHONPATH": windows_path(Path(folder)), "WINE_D3D_CONFIG": "renderer=vulkan"}
        yield windows.command("-P"), windows.environment(",".join(_STOOD_IN_FOR)) | variables
