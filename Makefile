PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install demo test lint bench reference

install: .venv/installed

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[test]"
	touch $@

demo: install
	.venv/bin/pip install --quiet ./recipes/starter
	recipes/demo/run.sh

test: install
	.venv/bin/pytest

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: install
	.venv/bin/pip install --quiet --editable ".[bench]"
	.venv/bin/python -m benchmarks

reference: install
	.venv/bin/pip install --quiet pdoc
	.venv/bin/pdoc --docformat google --no-show-source --output-directory build/reference hmmkit asm
	@echo "The API reference is build/reference/index.html"
