TOOLS := target/tools
INTEROP := harness/cli/interop
PYTHON := $(TOOLS)/python/bin
UV := $(TOOLS)/uv/bin/uv
# The environment in which a Python program of $(INTEROP) drives the release build.
RELEASE := LOOPPROOF_BINARY=$(CURDIR)/target/release/loopproof PYTHONPATH=$(INTEROP)

.PHONY: run test lint soak pins fuzz mutate bench compatibility docs release browser

# All layers and dialects against the built-in mock. Pass flags as ARGS="...".
run: browser
	cargo run --release --locked -- run $(ARGS)

test: browser $(TOOLS)/python/ready $(TOOLS)/litellm-1.108.22/ready $(TOOLS)/node/ready
	.ci/install nginx openssl certutil
	cargo test --workspace --locked
	$(if $(LOOPPROOF_TRAFFIC),cargo test --workspace --locked --test recordings -- --ignored)
	$(PYTHON)/pytest -q -p no:cacheprovider $(INTEROP)/tests

lint: $(TOOLS)/python/ready
	cargo fmt --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	$(PYTHON)/ruff check .
	$(PYTHON)/ruff format --check .
	$(PYTHON)/mypy --strict --cache-dir target/mypy docs/examples $(INTEROP) --exclude $(INTEROP)/tests

# The long repeats: a fallible model, faults that strike now and then, every fault in every dialect,
# and every trap 20 times.
soak: browser pins
	cargo test --workspace --test behaviour --test sampling --test faults -- --ignored --nocapture
	TRAP_ROUNDS=20 cargo test --workspace --test traps

# Compares what the binary concludes about each fault with what is pinned. UPDATE=1 rewrites the
# pins, and FAULTS="GLOB ..." takes only those faults. `set -f` keeps the shell off the globs.
pins: release browser
	set -f; $(RELEASE) python3 -m pins $(if $(UPDATE),--update) $(FAULTS)

fuzz:
	FUZZ_SECONDS=$(or $(SECONDS),600) cargo test --workspace --test replies --test round_trip

# Prints the figures of docs/mutation.md. ARGS="--way through --path '*usage*'" takes some edits.
mutate:
	cargo run --release --locked -p loopproof-suites --example mutate -- $(ARGS)

# Prints the figures of docs/performance.md. ARGS="mock --rounds 1" takes one section, once.
bench: release browser $(TOOLS)/bench-python/ready $(TOOLS)/bench-node/ready
	.ci/install wrk time
	$(RELEASE) $(TOOLS)/bench-python/bin/python -m bench $(ARGS)

# Prints the table of docs/compatibility.md.
compatibility: release browser $(TOOLS)/litellm-1.108.22/ready $(TOOLS)/litellm-1.80.17/ready \
		$(TOOLS)/mlflow-3.19.0/ready $(TOOLS)/node/ready
	.ci/install nginx
	$(RELEASE) python3 -m compatibility

docs:
	UPDATE_DOCS=1 cargo test --workspace --test docs

release:
	cargo build --release --locked

browser:
	.ci/install browser

$(UV):
	.ci/install python
	python3 -m venv $(TOOLS)/uv
	$(TOOLS)/uv/bin/pip install -q uv

# Makes a Python environment in the target's folder, and installs $(1) into it.
define python_environment
$(UV) venv -q --allow-existing $(@D)
$(UV) pip install -q --compile-bytecode --python $(@D) $(1)
touch $@
endef

$(TOOLS)/python/ready: $(INTEROP)/requirements.txt | $(UV)
	$(call python_environment,-r $<)

$(TOOLS)/bench-python/ready: $(INTEROP)/bench/requirements.txt | $(UV)
	$(call python_environment,-r $<)

$(TOOLS)/litellm-%/ready: | $(UV)
	$(call python_environment,'litellm[proxy]==$*')

$(TOOLS)/mlflow-%/ready: | $(UV)
	$(call python_environment,'mlflow[gateway]==$*')

$(TOOLS)/node/ready: $(INTEROP)/tests/package.json
$(TOOLS)/bench-node/ready: $(INTEROP)/bench/package.json
$(TOOLS)/node/ready $(TOOLS)/bench-node/ready:
	.ci/install node
	mkdir -p $(@D)
	cp $< $(@D)/package.json
	npm install --silent --ignore-scripts --prefix $(@D)
	touch $@
