# Every target first sets up .venv, which needs only Python and make.

PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
UV := $(or $(shell command -v uv),.uv/bin/uv)
READY := .venv/.ready

.PHONY: setup example quick test lint acceptance verify benchmark lock

setup: $(READY)

example: $(READY)
	$(BIN)/snakemake --cores $(CORES)

quick: $(READY)
	$(BIN)/pytest --quick -r fE --numprocesses $(CORES) --dist loadfile

test: $(READY)
	$(BIN)/pytest --numprocesses $(CORES) --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

acceptance: $(READY)
	UV=$(abspath $(UV)) $(BIN)/pytest -m acceptance --numprocesses $(CORES) --dist loadfile

verify: $(READY)
	$(BIN)/python -m verification --workers $(CORES) $(OPTIONS)

benchmark: $(READY)
	UV=$(abspath $(UV)) $(BIN)/python benchmarks/speed.py

lock: | $(UV)
	$(UV) pip compile --quiet --universal --all-extras --python-version 3.11 --no-header \
		--no-annotate --output-file requirements.lock pyproject.toml

# uv fetches a Python of its own when the machine's is too new for pandas-plink.
# Without compiled bytecode, every job would start three times slower.
$(READY): pyproject.toml requirements.lock | $(UV)
	test -x $(BIN)/python || $(UV) venv --quiet --python ">=3.11,<3.13" .venv
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q workflow/src
	touch $@

# Some systems split venv or pip off from Python; either will do.
.uv/bin/uv:
	($(PYTHON) -m venv .uv && .uv/bin/pip install --quiet uv) \
		|| (rm -rf .uv && $(PYTHON) -m pip install --quiet --target .uv uv)
