# Each target sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
# Set it to another requirement to use another build of torch for the tests.
TORCH ?= torch==2.13.0

.PHONY: demo figures test lint benchmarks api kernels

demo: .venv/installed
	$(BIN)/causalinv simulate example-2.4 -n 1000 --seed 0 -o out/example.csv
	$(BIN)/causalinv discover out/example.csv --target Y --environment environment --report out/report.html
	$(BIN)/causalinv graph out/example.csv --environment environment --target Y -o out/graph.svg
	$(BIN)/causalinv verify
	$(BIN)/causalinv figures 3.1 3.2 landscape-plane -o out/figures

# Redraws the pictures that are committed, which takes several minutes.
figures: .venv/installed
	$(BIN)/causalinv figures -o figures

test: .venv/installed-test kernels
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile -q

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-benchmarks kernels
	$(BIN)/python -m benchmarks $(AREAS)

api: .venv/installed-test
	$(BIN)/python docs/write_api.py

# numba does not notice when a function that a cached kernel calls changes in another file.
kernels: .venv/kernels
.venv/kernels: $(shell grep -rl causalinv._support.compiling --include='*.py' causalinv theory_checks)
	find causalinv theory_checks -name '*.nb[ic]' -delete
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dask,test]' '$(TORCH)'
	touch $@ .venv/installed

.venv/installed-benchmarks: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dask,test,benchmarks]' '$(TORCH)'
	touch $@ .venv/installed .venv/installed-test
