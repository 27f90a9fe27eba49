PYTHON ?= python3
BIN := .venv/bin
# An environment suits one ROS 2 distribution, or none. These stamp files say which.
ROS2 := $(if $(filter 1,$(ROS_VERSION)),,$(ROS_DISTRO))
INSTALLED := .venv/installed$(ROS2:%=-%)
TESTED := .venv/tested$(ROS2:%=-%)
JAZZY := .venv-jazzy
LOCAL := ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST $(if $(filter humble,$(ROS2)),ROS_LOCALHOST_ONLY=1)

.PHONY: install demo test-quick test test-jazzy lint

install: $(INSTALLED)
	$(BIN)/cortex-vision prepare --offline-ok

demo: install
	$(LOCAL) $(BIN)/cortex-vision demo

test-quick: $(TESTED)
	$(LOCAL) $(BIN)/python -m pytest -m "not rclpy and not slow"

test: $(TESTED)
	$(LOCAL) $(BIN)/python -m pytest

test-jazzy: $(JAZZY)/tested
	$(LOCAL) $(JAZZY)/bin/python -m pytest -m rclpy

lint: $(TESTED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy cortex_vision_ros
	$(BIN)/lint-imports --no-cache

$(INSTALLED): setup.py tools/install.py
	$(PYTHON) tools/install.py
	touch $@

$(TESTED): setup.py tools/install.py
	$(PYTHON) tools/install.py test
	touch $@ $(INSTALLED)

$(JAZZY)/tested: $(TESTED)
	$(PYTHON) tools/install.py --jazzy
	touch $@
