#!/usr/bin/env bash
# Where AppArmor keeps user namespaces from bubblewrap, as on Ubuntu 24.04, offers to load Ubuntu's own profile for it.
set -euo pipefail

[[ $(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null) == 1 ]] || exit 0
bwrap --unshare-all --ro-bind / / true 2>/dev/null && exit 0

step='apt-get install --yes apparmor-profiles &&
  cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ &&
  apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict'
printf '%s\n\n  %s\n\n' "AppArmor does not let bubblewrap make a sandbox. As root, this loads Ubuntu's profile for it:" "$step" >&2
[[ -t 0 ]] && read -rp 'Run it now, with sudo? [y/N] ' answer && [[ $answer == [yY]* ]] || exit 1
sudo sh -c "$step"
