SCENARIO ?= smoke
PATIENCE ?= 40
TARGET := $(or $(CARGO_TARGET_DIR),target)
BIN := $(TARGET)/debug
E2E := $(BIN)/lab-e2e
XTASK := $(BIN)/xtask

.DEFAULT_GOAL := help
.PHONY: help build demo demo-down test check e2e bench crds generate dist kind-up kind-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# Always the whole workspace: one package alone gets other features, and so a second build of its dependencies.
build: ## Build the operator, the plugin and the test bed
	@hack/bootstrap.sh
	cargo build --workspace --locked

demo: build ## Build a three-node cluster on this machine, and print its kubeconfig
	@$(XTASK) demo up

demo-down: build ## Delete the demo's cluster and stop what the demo started
	@$(XTASK) demo down

test: build ## Run the unit and integration tests
	tools=$$($(E2E) test-tools) && PATH="$$tools:$$PATH" cargo test --workspace --locked

check: build ## Check formatting, lints, shell scripts, workflows, licences and generated files
	@hack/bootstrap.sh rustfmt clippy
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(XTASK) lint

e2e: build ## Run scenarios with real VMs (SCENARIO=smoke, a list, or all; KEEP=1 keeps the test bed)
	$(E2E) run $(SCENARIO)

bench: build ## Measure a release build beside its peers (ROWS="cold vms" picks rows; RUNS=1)
	cargo build --release --locked --package lab-operator
	LAB_OPERATOR_BIN=$(TARGET)/release/lab-operator $(E2E) bench --samples $(TARGET)/bench.csv \
		--patience $(PATIENCE) $(RUNS:%=--runs %) $(ROWS)

crds: build ## Regenerate crds/ from the API types
	$(BIN)/lab-operator crds --dir crds

generate: crds ## Regenerate crds/, the fields in docs/, and config/install from the chart
	$(XTASK) generate

dist: build ## Build release programs, and a tarball, a .deb and an .rpm of them in dist/
	cargo build --release --locked --package lab-operator --package kubectl-lab
	$(XTASK) dist --from $(TARGET)/release $(ARGS)

# The operator is compiled in Docker, so these two build only the tools.
KIND := cargo build --quiet --locked --package xtask --package kubectl-lab && $(XTASK)

kind-up: ## Install this checkout's operator in a kind cluster, for this host's libvirt (ARGS=--help lists options)
	@$(KIND) kind-up $(ARGS)

kind-down: ## Delete that kind cluster, unless labs still exist (ARGS=--force)
	@$(KIND) kind-down $(ARGS)
