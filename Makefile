# Building needs only Rust and a C compiler. The other targets install what more they need.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
TOOLS := $(TARGET)/python-tools
PAGE_TOOLS := web/node_modules/.package-lock.json
FRONT_END := $(TARGET)/release/paradyn-fe

32_BIT := $(if $(filter x86_64,$(shell uname -m)),libc6-i386)
# With both installed, `mpirun` and `lmp` stay Open MPI's.
MPI_PACKAGES := libmpich-dev libopenmpi-dev mpich openmpi-bin
MQTT_PACKAGES := mosquitto mosquitto-clients openssl
PAPI_PACKAGES := libclang-19-dev libpapi-dev papi-tools
TEST_PACKAGES := $(MQTT_PACKAGES) $(32_BIT) $(PAPI_PACKAGES) \
	$(MPI_PACKAGES) binutils chromium clang-19 curl fonts-liberation \
	g++ gfortran golang-1.19-go graphviz gromacs \
	iproute2 lammps libjemalloc2 libomp-19-dev linux-perf munge openssh-client \
	openssh-server prometheus python3-mpi4py python3-venv slurm-client slurmctld slurmd sqlite3 tmux
BENCH_PEERS := prometheus-node-exporter victoria-metrics
BENCH_PACKAGES := $(BENCH_PEERS) gromacs mosquitto chromium clang-19 g++ gfortran lammps libomp-19-dev libopen-trace-format2-10 \
	libpapi-dev linux-perf python3 time $(MPI_PACKAGES)
BENCHMARKS := programs footprint intake growth commands launch openmp task_graph mpi counters consultant budget own_cost examon top web archive exports clients diff

.PHONY: build demo test lint bench

build:
	cargo build --release --locked

demo: build
	mkdir -p $(TARGET)/demo
	$(CC) -O2 -g -fopenmp -o $(TARGET)/demo/heat examples/heat.c -lm
	cd $(TARGET)/demo && $(FRONT_END) run --force -o heat.paradyn -- ./heat
	@echo
	cd $(TARGET)/demo && $(FRONT_END) show cpu --from heat.paradyn
	@echo
	cd $(TARGET)/demo && $(FRONT_END) show cpu --by Code --depth 3 --limit 6 --from heat.paradyn

test: lint
	scripts/install-packages $(TEST_PACKAGES)
	cargo test --workspace --locked --no-fail-fast
	cargo test -p paradyn-papi --locked --features papi-sys --test libpapi

lint: $(TOOLS)/package $(PAGE_TOOLS)
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy --strict --cache-dir $(TARGET)/mypy benches python/src python/*.py examples/*.py
	cd web && npm run --silent lint

# Keep the machine quiet meanwhile. `make bench BENCHMARKS=mpi` runs one.
bench: build $(TOOLS)/package $(PAGE_TOOLS)
	scripts/install-packages $(BENCH_PACKAGES)
	cargo build --release --locked --workspace --example load
	for name in $(BENCHMARKS); do $(TOOLS)/bin/python -B benches/$$name.py || exit; done

$(TOOLS)/installed: scripts/python-tools.txt
	scripts/install-packages python3-venv
	@echo "Installing the Python tools and test libraries into $(TOOLS)"
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --no-compile --disable-pip-version-check -r $<
	touch $@

# Tests use the Python package as it is installed, with the code that its build generates.
$(TOOLS)/package: $(TOOLS)/installed $(wildcard proto/paradyn/v1/* python/*.* python/src/paradyn/*.*)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --no-build-isolation --no-deps \
		--force-reinstall ./python
	touch $@

# A Node from another source comes with its own npm, and conflicts with Debian's.
$(PAGE_TOOLS): web/package-lock.json
	command -v npm >/dev/null || scripts/install-packages nodejs npm
	cd web && npm ci --no-audit --no-fund
	touch $@
