# Each target sets up .venv itself: on the sourced ROS 2 if there is one, else on community wheels.
PYTHON ?= python3
VENV ?= .venv

ifeq ($(shell $(PYTHON) -c "import importlib.util as u; print(bool('$(ROS_DISTRO)' and u.find_spec('rclpy')))"),True)
VENV_OPTIONS = --system-site-packages
# ROS 2's own extension modules are built against the system's numpy, so that one stays.
ROS = $(shell $(PYTHON) -c "import numpy; print('\'numpy<%d\'' % (int(numpy.__version__[0]) + 1))")
else
ROS = -e '.[ros-wheels]'
endif

.PHONY: demo test lint

demo: $(VENV)/.train
	$(VENV)/bin/alert-ros demo

# A sourced ROS 2 brings pytest plugins of its own, which do not load in a newer pytest.
test: $(VENV)/.dev
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(VENV)/bin/python -m pytest

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/lint-imports
	$(VENV)/bin/mypy

$(VENV)/.train: setup.py
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(VENV)/bin/python -m pip install --quiet $(ROS) -e '.[train]'
	touch $@

$(VENV)/.dev: $(VENV)/.train
	$(VENV)/bin/python -m pip install --quiet $(ROS) -e '.[dask,dev]'
	touch $@
