#!/usr/bin/env bash
# Builds a wheel and a plain program for each platform, and the source archive, in dist/ with their checksums.
# It needs Go and Python, and runs on any one system. To build fewer, name them: ./release.sh linux/amd64
set -euo pipefail
cd "$(dirname "$0")"
platforms=("$@")
[ $# -gt 0 ] || platforms=({linux,darwin,windows}/{amd64,arm64})

tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check hatchling twine
version=$("$tools/bin/hatchling" version)

rm -rf dist
"$tools/bin/hatchling" build --target sdist
for platform in "${platforms[@]}"; do
  rm -rf "$tools/built"
  BRENIER_PLATFORM=$platform "$tools/bin/hatchling" build --target wheel --directory "$tools/built"
  "$tools/bin/python" -m zipfile --extract "$tools"/built/*.whl "$tools/built"
  mv "$tools"/built/*.whl dist
  program=$(ls "$tools/built/brenier/bin")
  install -m 755 "$tools/built/brenier/bin/$program" "dist/brenier-$version-${platform/\//-}${program#brenier}"
done
"$tools/bin/twine" check --strict dist/*.whl dist/*.tar.gz
(cd dist && shasum -a 256 brenier-* >SHA256SUMS)
