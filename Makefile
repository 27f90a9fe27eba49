PYTHON ?= python3
BIN := .venv/bin
# With a sourced ROS, the environment also sees the machine's packages.
SITE := $(if $(ROS_DISTRO),--system-site-packages)
LOCAL := ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST $(if $(filter humble,$(ROS_DISTRO)),ROS_LOCALHOST_ONLY=1)

.PHONY: install demo test lint

install: .venv/installed
	-$(BIN)/cortex-vision prepare

demo: .venv/installed
	$(LOCAL) $(BIN)/cortex-vision demo

test: .venv/tested
	$(LOCAL) $(BIN)/python -m pytest

lint: .venv/tested
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy cortex_vision_ros
	$(BIN)/lint-imports --no-cache

.venv/pyvenv.cfg:
	$(PYTHON) -m venv $(SITE) .venv
	touch .venv/COLCON_IGNORE

.venv/installed: setup.py tools/install.py | .venv/pyvenv.cfg
	$(BIN)/python tools/install.py
	touch $@

.venv/tested: setup.py tools/install.py | .venv/pyvenv.cfg
	$(BIN)/python tools/install.py test
	touch $@ .venv/installed
