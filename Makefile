PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev,ocr]'
	touch $@

demo: install
	@out=runs/demo-$$(date +%Y%m%d-%H%M%S) && set -x && \
	$(BIN)/mmreason fit --task geometry --out $$out && \
	$(BIN)/mmreason predict --model $$out/model --text "Find AB." --clause "AC = 3; BC = 4; AC ⊥ BC"

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
