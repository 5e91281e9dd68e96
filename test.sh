#!/usr/bin/env bash
# Runs the Go tests, then installs the Python package and its test peers in .venv and runs its tests.
set -euo pipefail
cd "$(dirname "$0")"
# The wheel is built with these too, so that the two share their compiled packages. Debugging tables only cost time here.
export CGO_ENABLED=0 GOFLAGS="-trimpath -gcflags=all=-dwarf=false"
go test ./...

[ -d .venv ] || python3 -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check uv
.venv/bin/uv pip install --quiet --python .venv --group test --reinstall-package brenier .
.venv/bin/pytest -q
