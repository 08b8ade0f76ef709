# Every target needs only Python, make and a C++ compiler; the rest goes into $(VENV).
# With VENV= empty, the active environment is used as it is, and nothing is downloaded.
PYTHON ?= python3
VENV ?= .venv
# CMake flags, as in: make test FLAGS='-DKERNELWRIGHT_HIP=OFF'
FLAGS ?=
PYTEST_FLAGS ?= -n 2 --dist loadgroup --durations=15

ifneq ($(VENV),)
export PATH := $(abspath $(VENV))/bin:$(PATH)
override BASE_PYTHON := $(PYTHON)
override PYTHON := $(abspath $(VENV))/bin/python
needs = $(VENV)/$(1).installed
endif

HAS_NVIDIA := $(wildcard /dev/nvidiactl /dev/dxg)
HAS_AMD := $(wildcard /dev/kfd)
RELEASE := --backends cuda,hip --platforms all --pythons all
ifeq ($(shell uname),Darwin)
RELEASE := --backends metal
endif
DEMO_OPS := add,copy,layer_norm,mean,silu,softmax
SOURCES = $(shell git ls-files '*.h' '*.cpp' ':!tests/release/frozen')

.PHONY: demo install test test-full test-sanitized install-sanitized compute-sanitizer report benchmark release docs lint format clean

# $(call build,NAME,CMAKE FLAGS) builds a wheel in build/NAME and installs it in build/NAME/site.
define build
	rm -rf build/$(1)/wheel build/$(1)/site
	CMAKE_ARGS='$(2) $(FLAGS)' "$(PYTHON)" -m build --wheel --no-isolation --skip-dependency-check \
		--outdir build/$(1)/wheel '-Cbuild-dir=build/$(1)/{wheel_tag}'
	"$(PYTHON)" -m pip install -q --no-deps --no-index --target build/$(1)/site build/$(1)/wheel/*.whl
endef
with = PYTHONPATH="$(CURDIR)/build/$(1)/site$${PYTHONPATH:+:$$PYTHONPATH}" "$(PYTHON)"

# To be quick, this builds only the ops that the demo calls.
demo: $(call needs,build)
	@echo "Building only these ops: $(DEMO_OPS). \`make install\` builds them all."
	$(call build,demo,-DKERNELWRIGHT_OPS=$(DEMO_OPS) $(if $(HAS_NVIDIA),,-DKERNELWRIGHT_CUDA=OFF) $(if $(HAS_AMD),,-DKERNELWRIGHT_HIP=OFF))
	$(call with,demo) examples/demo.py

install: $(call needs,build)
	$(call build,library,)

test: install $(call needs,test)
	$(call with,library) -m pytest $(PYTEST_FLAGS)

test-full: install $(call needs,test)
	KERNELWRIGHT_TEST_FULL=1 $(call with,library) -m pytest $(PYTEST_FLAGS)

install-sanitized: $(call needs,build)
	$(call build,sanitized,-DKERNELWRIGHT_SANITIZE=ON)

test-sanitized: install-sanitized $(call needs,test)
	export PYTHONPATH="$(CURDIR)/tool:$(CURDIR)/tests"; $(call with,sanitized) tests/scripts/sanitized.py $(PYTEST_FLAGS)

# Runs the generated suite on this machine's GPUs.
report: install $(call needs,test)
	export PYTHONPATH="$(CURDIR)/tool:$(CURDIR)/tests"; $(call with,library) tests/scripts/report.py

# Runs every CUDA kernel under each of NVIDIA's four checks.
compute-sanitizer: install $(call needs,test)
	export PYTHONPATH="$(CURDIR)/tool:$(CURDIR)/tests"; $(call with,library) tests/scripts/compute_sanitizer.py

benchmark: install $(call needs,test)
	$(call with,library) benchmarks/ops.py

# Every wheel that this system can build, in dist/, with every architecture of every backend.
release: $(call needs,build) $(call needs,release)
	PYTHONPATH="$(CURDIR)/tool" "$(PYTHON)" -m kernelwright_build build $(RELEASE) $(FLAGS)

# The manual, in build/docs/site. A broken link or anchor fails it.
docs: $(call needs,build) $(call needs,docs)
	"$(PYTHON)" docs/build_site.py

# The benchmarks and the demo are checked against the built package's stubs.
lint: install $(call needs,lint)
	"$(PYTHON)" -m ruff check .
	"$(PYTHON)" -m ruff format --check .
	"$(PYTHON)" -m mypy
	$(call with,library) -m mypy --config-file benchmarks/mypy.ini
	clang-format --dry-run --Werror $(SOURCES)
	@# Some settings make clang-format stop reading at such a loop, and pass the rest of its file.
	printf 'void f() { UNROLL for (;;) g(); }\nint  x;\n' | clang-format --assume-filename=a.h | grep -qx 'int x;'

format: $(call needs,lint)
	"$(PYTHON)" -m ruff format .
	clang-format -i $(SOURCES)

clean:
	rm -rf build dist

$(VENV)/pyvenv.cfg:
	$(BASE_PYTHON) -m venv $(VENV)

$(VENV)/%.installed: requirements/%.txt | $(VENV)/pyvenv.cfg
	"$(PYTHON)" -m pip install -r $<
	$(if $(and $(filter build,$*),$(HAS_NVIDIA)),command -v nvcc || "$(PYTHON)" -m pip install -r requirements/cuda.txt)
	touch $@
