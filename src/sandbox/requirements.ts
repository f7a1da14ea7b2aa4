// What a sandbox needs of the machine, and what to do when it is missing.
import { existsSync } from 'node:fs';
import { Failure } from '../base/failure.js';
import { readText } from '../base/look.js';
import { findHostProgram } from '../base/programs.js';
import type { Environment } from '../boundary/places.js';
import { kernelIsAtLeast } from './limits/limits.js';

const APPARMOR_FIX =
  'let bubblewrap use them: as root, put "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }" ' +
  'in /etc/apparmor.d/bwrap and run `systemctl reload apparmor`';
const NAMESPACE_FIX =
  'as root, run `sysctl user.max_user_namespaces=15000` (on Debian 10 also kernel.unprivileged_userns_clone=1); ' +
  'start a container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined';

export function requireLinux(): void {
  if (process.platform !== 'linux') {
    throw new Failure('commands can be run only on Linux', 'use a Linux machine, WSL 2 or a virtual machine');
  }
  if (!kernelIsAtLeast(5, 6)) throw new Failure('supervising commands needs Linux 5.6 or later', 'upgrade the kernel');
}

export function findBubblewrap(env: Environment, untrusted: string[]): string {
  const named = env.AGINT_BWRAP;
  const path = named ? existsSync(named) && named : findHostProgram('bwrap', env.PATH, untrusted);
  if (path) return path;
  throw new Failure(
    named ? `there is no bubblewrap at ${named} (AGINT_BWRAP)` : 'bubblewrap (bwrap) is not installed',
    'install it: apt-get install bubblewrap, or dnf install bubblewrap',
  );
}

export function findBash(): string {
  const path = ['/bin/bash', '/usr/bin/bash', '/usr/local/bin/bash'].find((candidate) => existsSync(candidate));
  if (path) return path;
  throw new Failure('bash is not installed in /bin, /usr/bin or /usr/local/bin', 'install bash');
}

/** Explains what bubblewrap or the launcher said when the sandbox did not start. */
export function startFailure(complaints: string, appArmorRestricts: boolean = restrictsNamespaces()): Failure {
  const failure = (cause: string, fix: string): Failure =>
    new Failure(`the sandbox cannot start: ${cause}\n${complaints}`.trim(), fix);
  if (/mount proc|mount.*\/proc/i.test(complaints)) {
    return failure(
      '/proc cannot be mounted, as in a container that masks parts of it',
      'start the container with --security-opt systempaths=unconfined (Podman: unmask=ALL)',
    );
  }
  if (
    /(?:new|creating|unshare).* namespace|[ug]id map|RTM_NEW|userns|make \/ slave|sandbox's namespaces/i.test(
      complaints,
    )
  ) {
    return appArmorRestricts
      ? failure('AppArmor restricts user namespaces', APPARMOR_FIX)
      : failure('user namespaces are turned off or used up', NAMESPACE_FIX);
  }
  if (complaints.includes('seccomp listener')) {
    return failure(
      'execs cannot be supervised, most likely because another supervisor holds this process',
      'run agint-bash outside that sandbox; under WSL 2, turn off networkingMode=mirrored',
    );
  }
  if (complaints.includes('cannot mask'))
    return failure('the folder of a secret moved while it was set up', 'try again');
  if (complaints.includes('cgroup')) return failure('its cgroup cannot be set up', 'set AGINT_CGROUP=none');
  if (complaints.includes('cannot change into')) {
    return failure('the current directory is not visible in it', 'change into the workspace, or set AGINT_WORKSPACE');
  }
  if (complaints.includes('Argument list too long')) {
    return failure("bash's arguments and variables are too long", 'pass long text on stdin or in a file');
  }
  return failure('setting it up failed', 'run `agint-guard doctor`');
}

function restrictsNamespaces(): boolean {
  return readText('/proc/sys/kernel/apparmor_restrict_unprivileged_userns')?.trim() === '1';
}
