#!/usr/bin/env bash
# Installs what is missing, builds, and shows one allowed and one denied command with their records.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD

install/debian-packages.sh bwrap:bubblewrap git:git cc:build-essential make:build-essential python3:python3
install/apparmor.sh
npm ci

demo=$(mktemp -d)
trap 'rm -rf "$demo"' EXIT
mkdir "$demo/project"
cd "$demo/project"
echo 'API_KEY=not-a-real-key' >.env
export AGINT_STATE_DIR=$demo/state PATH=$checkout/bin:$PATH

show() {
  printf '\n$ %s\n' "$1"
  local status=0
  eval "$1" || status=$?
  echo "(exit $status)"
  [[ $status == "$2" ]]
}
show "agint-bash -c 'echo hello from the sandbox'" 0
show "agint-bash -c 'cat .env'" 126
show 'agint-guard log show' 0
show 'agint-guard log verify' 0
