"""Real sessions of a published release on one provider, in a process of their own."""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from opdocgen.base import OpdocgenError
from opdocgen.model.kernels import KernelSet
from opdocgen.model.providers import CPU, CPU_PACKAGE, KernelListing
from opdocgen.sources.wheels import installed
from tools.history import devices
from tools.history.nodes import Probe
from tools.wine import windows_path

CRASH = "the process crashed"
_SCRIPT = Path(__file__).with_name("session.py")
_START_SECONDS = 120
_MOST_CRASHES = 4


@dataclass(frozen=True)
class Answer:
    """What a session did with one probe."""

    has_loaded: bool
    error: str = ""
    graph: str = ""
    """If it was asked for, the model as the runtime has rewritten it, in hexadecimal."""


class Sessions:
    """The process is started again whenever a model crashes it, or hangs."""

    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str], seconds: int) -> None:
        self._seconds = seconds
        self._command = command
        self._environment = {**environment, "ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._process: subprocess.Popen[bytes] | None = None
        self._unread = b""

    def _line(self, seconds: int) -> str:
        """Gives nothing once the process has ended. Under Wine, others may then still hold its output open."""
        output, deadline = self._process.stdout.fileno(), time.monotonic() + seconds
        while b"\n" not in self._unread:
            if select.select([output], [], [], 1)[0]:
                if not (chunk := os.read(output, 65536)):
                    return ""
                self._unread += chunk
            elif self._process.poll() is not None or time.monotonic() > deadline:
                return ""
        line, end, self._unread = self._unread.partition(b"\n")
        return (line + end).decode(errors="replace")

    def _start(self) -> None:
        # Under Wine, a Python can only write its errors to a pipe. The script sends them nowhere once it runs.
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = subprocess.Popen(self._command, env=self._environment, **streams)
        said = []
        while (line := self._line(_START_SECONDS)).strip() != "ready":
            if not line:
                raise OpdocgenError(f"onnxruntime does not start, so nothing can be probed: {''.join(said[-3:])}")
            said.append(line)

    def _ask(self, request: Mapping[str, object]) -> Answer:
        if self._process is None:
            self._start()
        has_loaded = False
        with suppress(BrokenPipeError, json.JSONDecodeError):
            self._process.stdin.write(f"{json.dumps(request)}\n".encode())
            self._process.stdin.flush()
            while line := self._line(self._seconds):
                has_loaded |= line.strip() == "loaded"
                if line.startswith('{"'):
                    return Answer(has_loaded, **json.loads(line))
        self.close()
        return Answer(has_loaded, CRASH)

    def run(self, probe: Probe, *, wants_graph: bool = False, option: str = "") -> Answer:
        """Loads a model and runs it. `option` is one of the provider's to turn on."""
        request = {"model": probe.model.hex(), "feeds": probe.feeds, "wants_graph": wants_graph, "option": option}
        # An earlier node that was not valid may have damaged the process, and Wine crashes now and then.
        for _ in range(_MOST_CRASHES):
            if (answer := self._ask(request)).error != CRASH:
                break
        return answer

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            with suppress(BrokenPipeError):
                self._process.stdin.close()
            self._process.stdout.close()
        self._process, self._unread = None, b""


@contextmanager
def sessions_of(kernel_set: KernelSet) -> Iterator[Sessions]:
    """Installs the published build that a set of kernels is of. A wheel for Windows needs `devices.direct3d`."""
    provider, python = kernel_set.known_provider, Path(sys.executable)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rewritten.onnx")
        if provider.listing is KernelListing.WINDOWS_WHEEL:
            command, environment = stack.enter_context(devices.windows_wheel(provider.package, kernel_set.version))
            command = [*command, windows_path(_SCRIPT), windows_path(scratch), provider.name]
        else:
            folders = [stack.enter_context(installed(CPU_PACKAGE, kernel_set.release.version, python))]
            command, environment = [python, "-P", "-S", _SCRIPT, scratch, provider.name], dict(os.environ)
            if provider.is_plugin:
                folders.append(stack.enter_context(installed(provider.package, kernel_set.version, python)))
                command.append(provider.package.replace("-", "_"))
                environment |= devices.vulkan_variables()
            environment["PYTHONPATH"] = os.pathsep.join(map(str, folders))
        sessions = Sessions(
            command, environment, 2 if provider.name == CPU else 30
        )  # a software device compiles shaders
        stack.callback(sessions.close)
        yield sessions
