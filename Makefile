VERSION ?= 0.1.0
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST ?= dist
# The scenarios spend most of their time waiting, so far more can run at once than there are cores.
TEST_FLAGS ?= -parallel 32
LAB_TEST_FLAGS ?= -parallel 3

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
VENV = $(CURDIR)/.tools/venv
export PATH := $(PATH):$(VENV)/bin
# Shared between checkouts, this cache gives one's findings to another, under paths where no nolint line is found.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

.PHONY: build demo test test-lab bench lint generate dist ansible lab

build: ## Build bin/berth, and the same binary as the module library/openstack_cluster
	$(GO_BUILD) -o bin/berth ./cmd/berth
	mkdir -p library && ln -f bin/berth library/openstack_cluster

demo: build ansible ## Run cluster.yml on a simulated cloud
	go build -o bin/simcloud ./contrib/simcloud/cmd/simcloud
	contrib/demo/run

test: ansible ## Run every test that needs no root
	go test -timeout 40m $(TEST_FLAGS) ./...

test-lab: ansible lab ## Run the scenarios on real OpenStack (root, Debian 12)
	BERTH_TEST_LAB=1 go test -count 1 -timeout 60m -p 1 $(LAB_TEST_FLAGS) ./test/...

bench: build lab ## Time Berth on the lab; see go run ./contrib/bench -h for BENCH_FLAGS
	go run ./contrib/bench $(BENCH_FLAGS)

lint: ## Run the linters, which must be on PATH
	go vet ./...
	golangci-lint run
	ansible-lint
	ruff check
	ruff format --check plugins
	mypy

generate: ## Rewrite the files that derive from the options
	go run ./contrib/generate

dist: ansible ## Build the release: binaries, the collection and checksums
	rm -rf "$(DIST)/collection" "$(DIST)"/berth-*
	mkdir -p "$(DIST)/collection/bin" "$(DIST)/collection/inventory/sample"
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GO_BUILD) -o "$(DIST)/berth-$$platform" ./cmd/berth || exit; \
	done
	cp "$(DIST)"/berth-* "$(DIST)/collection/bin"
	cp -R CHANGELOG.md LICENSE README.md ansible.cfg docs meta playbooks plugins roles "$(DIST)/collection"
	cp -R inventory/sample/groups.yml inventory/sample/group_vars "$(DIST)/collection/inventory/sample"
	sed -e 's/^version:.*/version: $(VERSION)/' -e '/^  - bin$$/d' galaxy.yml > "$(DIST)/collection/galaxy.yml"
	ansible-galaxy collection build --output-path "$(DIST)" "$(DIST)/collection"
	rm -rf "$(DIST)/collection"
	cd "$(DIST)" && shasum -a 256 berth-* > SHA256SUMS

lab:
	contrib/lab/lab up

# With pip where it works, else from conda-forge, else from Debian, which needs root.
ansible:
	@command -v ansible-playbook >/dev/null \
		|| { echo "Installing Ansible"; python3 -m venv "$(VENV)" && "$(VENV)/bin/pip" install -q --retries 1 'ansible-core<2.21'; } \
		|| { rm -rf "$(VENV)"; micromamba create -qy -p "$(VENV)" -c conda-forge 'ansible-core<2.21'; } \
		|| { apt-get update -qq && apt-get install -qqy --no-install-recommends ansible-core; } \
		|| { echo "Could not install Ansible. Install ansible-core 2.14 or later and try again."; exit 1; }
