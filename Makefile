PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Extra requirements for the environment, as in PINS="onnx==1.17.0 onnxruntime==1.21.0".
PINS ?=
# ml_dtypes 0.7 is slow to import, and each of the tests' hundreds of processes that import onnx would wait.
# The tests of the hooks install opdocgen afresh, and so cover the newest one.
QUICK_IMPORT ?= "ml_dtypes<0.7"
# The parts of the benchmark to run, from: speed memory growth models prose limits sphinx.
BENCH ?= speed memory growth models prose
export ORT_DISABLE_TELEMETRY := 1
# Without bytecode, each of the many child processes of the tests would compile opdocgen again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-windows test-slow test-matrix test-lowest history history-check notes lint docs bench

run: $(VENV)/.ready
	$(BIN)/opdocgen render --domains com.microsoft

test: $(VENV)/.ready
	$(BIN)/python -m pytest -n auto --dist loadfile -m "not (slow or network or windows)"

# Every command and format on a Windows Python, which this installs with Wine. It needs Debian and micromamba.
test-windows: $(VENV)/.ready
	$(BIN)/python -m pytest -m windows

# All that downloads or takes seconds: real releases, the hooks, the manual's commands, and builds of whole sites.
test-slow: $(VENV)/.ready
	$(BIN)/python -m pytest -n auto --dist loadfile -m "slow or network"

# The newest Python, then the oldest onnx and onnxruntime that pyproject.toml allows.
test-matrix:
	$(MAKE) test VENV=.venv-3.13 PYTHON=python3.13
	$(MAKE) test VENV=.venv-oldest PINS="onnx==1.17.0 onnxruntime==1.21.0"

# The main commands, with the lowest version of each dependency that pyproject.toml allows.
test-lowest: $(VENV)/.ready
	$(BIN)/python -m uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/python -m uv pip install --quiet --python .venv-lowest --resolution lowest-direct -e ".[sphinx]"
	.venv-lowest/bin/python -P tests/product/lowest.py </dev/null

# Adds RELEASES, as in RELEASES="1.33.0 1.33.1", to the built-in history. With none, reads every release again.
# Each is probed in real sessions too. It installs Wine and a Vulkan driver, and needs Debian, npm and micromamba.
history: $(VENV)/.ready
	OPDOCGEN_CACHE_DIR="$$(mktemp -d)" $(BIN)/python -m tools.history $(RELEASES)

# Names the published releases that the built-in history lacks.
history-check: $(VENV)/.ready
	$(BIN)/python -m tools.history.check

# Compiles the built-in notes into the file that the package reads.
notes: $(VENV)/.ready
	$(BIN)/python -m tools.compile_notes

lint: $(VENV)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.ready
	$(BIN)/sphinx-build -W -n -b html docs docs/_build/html

# Measures in an environment of its own, with the versions that a user gets.
bench:
	$(MAKE) .venv-bench/.ready VENV=.venv-bench QUICK_IMPORT=
	.venv-bench/$(notdir $(BIN))/python -m tests.bench $(BENCH)

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/python -m uv pip install --quiet --compile-bytecode --python $(BIN)/python -e ".[dev]" $(QUICK_IMPORT) $(PINS)
	touch $@
