PYTHON ?= python3
VENV ?= .venv
# Tests on real data skip unless this folder exists.
SHARED ?= ../shared

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(VENV)/bin/python examples/demo.py

test: $(VENV)/.installed
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses=3 --dist=worksteal --shared=$(SHARED)

lint: $(VENV)/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable ".[dev]"
	touch $@
