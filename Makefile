PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TOOLS ?= .tools
PEERS ?= .peers

.PHONY: bench docs install quickstart test test-cluster test-gpu test-real lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

quickstart: install
	$(BIN)/unskew quickstart

# First two files at a time, with a core each. Then the tests that need Ray, which fills the cores by itself.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/on_ray --numprocesses 2 --dist loadfile --no-loadscope-reorder
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/on_ray

# SeaweedFS 4.18 keeps a whole core busy while it is idle.
$(TOOLS)/.installed:
	micromamba create --yes --quiet --prefix $(abspath $(TOOLS)) --override-channels --channel conda-forge \
		seaweedfs=4.09 postgresql prometheus etcd kubernetes-server kubernetes-client kustomize
	touch $@

# Linux only. It runs in a network of its own, with nothing but loopback. The tests of the manifests need KubeRay's
# definitions in UNSKEW_DATA/kuberay, and are skipped without them.
test-cluster: install $(TOOLS)/.installed
	PATH="$(abspath $(BIN)):$$PATH:$(abspath $(TOOLS))/bin:/usr/sbin" UNSKEW_TOOLS=$(abspath $(TOOLS))/bin \
		unshare --net --map-root-user sh -c 'ip link set lo up && pytest tests/cluster $(ARGS)'

# It installs and downloads nothing, and needs no Ray or MLflow. PYTHON must have torch with CUDA, transformers and pytest,
# and for the rest of unskew's engine pydantic, pyarrow, PyYAML, pandas, SciPy, scikit-learn and rich.
test-gpu:
	UNSKEW_TEST_GPU=1 TORCH_DISABLE_NATIVE_JIT=1 PYTHONPATH="platform:$$PYTHONPATH" $(PYTHON) -m pytest --noconftest tests/gpu

# Downloads SigLIP, SigLIP 2 and some language models.
# Tests that need real data look in UNSKEW_DATA, and for SigLIP's vectors of it in UNSKEW_INDEX. They are skipped without.
test-real: install
	$(BIN)/pytest -m real

# CLIP_benchmark needs an older NumPy, and gets the same torch as unskew.
$(PEERS)/.installed: benchmarks/peers/requirements.txt constraints.txt
	$(PYTHON) -m venv $(PEERS)
	grep -iE '^(torch|torchvision|transformers|open.clip.torch|timm)==' constraints.txt > $(PEERS)/constraints.txt
	$(PEERS)/bin/pip install --constraint $(PEERS)/constraints.txt --requirement $<
	touch $@

# Linux only, and on an idle machine. It downloads SigLIP. ARGS="--help" shows how to run a part.
bench: install $(PEERS)/.installed
	$(BIN)/python -m benchmarks --peers $(PEERS) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py
