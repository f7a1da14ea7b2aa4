#!/usr/bin/env bash
# Installs the tarball with each package manager on each Node, with their defaults and no compiler on PATH, and tries a
# command, a refusal, the interactive shell and doctor. The package managers come from npm's registry.
#   installers.sh TARBALL [NODE...]     TOOLS  a folder in which the package managers are kept
set -euo pipefail
here=$(dirname "$(realpath "$0")") tarball=$(realpath "${1:?usage: installers.sh TARBALL [NODE...]}") && shift
(($# > 0)) || set -- "$(command -v node)"
scratch=$(mktemp -d) && trap 'rm -rf "$scratch"' EXIT
tools=${TOOLS:-$scratch/tools}
if [[ ! -d $tools/node_modules ]]; then
  mkdir -p "$tools" && echo '{"allowScripts": {"bun": true, "pnpm": true}}' >"$tools/package.json"
  npm install --prefix "$tools" --no-audit --silent npm@12 pnpm bun
fi

mkdir "$scratch/path"
find /usr/bin -mindepth 1 -regextype egrep ! -regex '.*[/-](cc|c\+\+|c[89]9|gcc|g\+\+|clang|ld|as|g?make|python|node|np[mx])[-.+0-9]*' \
  -exec ln -s -t "$scratch/path" {} +

# Each ends with the programs in $1/bin.
with_npm() { npm install --global --prefix "$1" "$tarball"; }
with_pnpm() { PNPM_HOME=$1 pnpm add --global --config.global-bin-dir="$1/bin" "$tarball"; }
with_bun() { BUN_INSTALL=$1 bun add --global "$tarball"; }

try() (
  local home
  home=$(mktemp -d "$scratch/home.XXXX") && mkdir -p "$home"/{node,prefix/bin} && cd "$home"
  ln -s "$(realpath "$1")" node/node
  export HOME=$home PATH=$home/prefix/bin:$home/node:$tools/node_modules/.bin:$scratch/path
  if command -v cc gcc c++ g++ clang make; then echo 'a compiler is still on PATH' && exit 1; fi
  "with_$2" "$home/prefix" >log 2>&1 || { cat log && exit 1; }
  echo "$2 $("$2" --version 2>/dev/null) on Node $(node --version): $(du -sk prefix | cut -f1) KiB installed"
  "$here/smoke.sh" command refusal shell doctor daemon
)

status=0
for node; do for manager in npm pnpm bun; do try "$node" "$manager" || status=1; done; done
exit $status
