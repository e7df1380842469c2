PYTHON ?= python3
BIN := .venv/bin

.PHONY: detect serve smoke test lint install

detect: install
	$(BIN)/mgc detect examples/essays

serve: install
	$(BIN)/mgc serve

smoke: install
	rm -rf build/smoke
	$(BIN)/python -m mgc_jax.train --config=configs/smoke.py --workdir=build/smoke

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/shellcheck launch/*.sh .ci/*
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
