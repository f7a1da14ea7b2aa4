#!/usr/bin/env bash
# Runs the monitor's tests with the launcher and the monitor built under the address and undefined-behaviour sanitizers.
# A finding ends the sandbox, and so fails its test.
set -euo pipefail
cd "$(dirname "$0")/.."

trap 'node install/build-native.mjs' EXIT
AGINT_SANITIZE=1 npm run build
npx vitest run test/monitor test/sandbox/frozen test/undo/undo
