#!/usr/bin/env bash
# Installs the programs that the tests drive, if they are missing, and runs the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

install/debian-packages.sh bwrap:bubblewrap git:git cc:build-essential make:build-essential python3:python3 curl:curl \
  ssh-keygen:openssh-client chromium:chromium mandoc:mandoc zsh:zsh less:less vim:vim ps:procps chattr:e2fsprogs \
  strace:strace git-lfs:git-lfs ss:iproute2 openssl:openssl script:bsdutils unshare:util-linux \
  psql:postgresql-client pg_createcluster:postgresql redis-server:redis-server tinyproxy:tinyproxy-bin \
  sshd:openssh-server javac:default-jdk-headless mvn:maven lowntfs-3g:ntfs-3g lsof:lsof gpg:gnupg
install/apparmor.sh
[[ -d node_modules ]] || npm ci
npm test
