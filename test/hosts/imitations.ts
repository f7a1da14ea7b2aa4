// Imitations of other hosts, made with an outer bubblewrap. Neither Docker nor NixOS is run.
import { closeSync, lstatSync, openSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { architecture } from '../../src/sandbox/seccomp.js';

export const PROFILE = JSON.parse(readFileSync('install/container/seccomp.json', 'utf8'));

const DOCKER_CAPABILITIES = `CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP SETPCAP
  NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE`.split(/\s+/);
const NEW_NAMESPACES = 0x7e020000;

/** The host's files on a root of their own, to which more can be added. */
function rootWithout(...names) {
  const paths = readdirSync('/').flatMap((name) => (names.includes(name) ? [] : `/${name}`));
  return paths.flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--dev-bind-try', path, path],
  );
}

/** Classic BPF for the profile without the `refused` calls. Like Docker's default, it always lets a process fork. */
function filterOf(refused) {
  const { calls } = architecture();
  const [LOAD, RETURN, IF_EQUAL, IF_ABOVE, IF_AT_LEAST, IF_ANY_BIT] = [0x20, 0x06, 0x15, 0x25, 0x35, 0x45];
  const allow = [RETURN, 0, 0, 0x7fff0000];
  const fail = (errno) => [RETURN, 0, 0, 0x50000 + errno];
  const when = (name, ...block) => [[LOAD, 0, 0, 0], [IF_EQUAL, 0, block.length, calls[name]], ...block];
  const firstArgument = [LOAD, 0, 0, 16];
  const blockOf = ({ args: [test] = [], errnoRet }) => {
    const verdict = errnoRet ? fail(errnoRet) : allow;
    if (!test) return [verdict];
    const jump = { SCMP_CMP_EQ: [IF_EQUAL, 0, 1], SCMP_CMP_GT: [IF_ABOVE, 0, 1], SCMP_CMP_LT: [IF_AT_LEAST, 1, 0] };
    return [firstArgument, [...jump[test.op], test.value], verdict];
  };
  const program = [
    ...PROFILE.syscalls.flatMap((rule) =>
      rule.names.flatMap((name) => (name in calls && !refused.includes(name) ? when(name, ...blockOf(rule)) : [])),
    ),
    ...when('clone', firstArgument, [IF_ANY_BIT, 1, 0, NEW_NAMESPACES], allow),
    fail(PROFILE.defaultErrnoRet),
  ];
  return Buffer.from(
    Uint32Array.from(program.flatMap(([code, yes, no, k]) => [code | (yes << 16) | (no << 24), k])).buffer,
  );
}

/** Docker's defaults are its capabilities, its masks in /proc, a read-only /sys and its filter, but no AppArmor. */
export function inContainer(world, { refused = [], masked = false }, command) {
  const filter = openSync(world.write('../filter', filterOf(refused)), 'r');
  const isRoot = world.user.name === 'root';
  const options = [
    ...rootWithout('.dockerenv'),
    ...['--ro-bind', '/dev/null', '/.dockerenv', '--ro-bind', '/sys', '/sys', '--unshare-net', '--seccomp', '3'],
    ...(masked ? ['--dev-bind', '/dev/null', '/proc/keys', '--ro-bind', '/proc/sys', '/proc/sys'] : []),
    ...(isRoot ? ['--cap-drop', 'ALL', ...DOCKER_CAPABILITIES.flatMap((name) => ['--cap-add', `CAP_${name}`])] : []),
  ];
  const result = world.host('bwrap', [...options, ...command], { stdio: ['pipe', 'pipe', 'pipe', filter] });
  closeSync(filter);
  return result;
}

/** /bin has only sh and /usr/bin only env. The programs are in the store, and on PATH through the system's profile. */
export function onNixOs(world, command) {
  const store = '/nix/store/abc-system-path';
  const options = [
    ...rootWithout('bin', 'nix', 'run'),
    ...['--ro-bind', '/usr/bin', `${store}/bin`, '--ro-bind', process.execPath, '/nix/store/abc-nodejs/bin/node'],
    ...['--tmpfs', '/usr/bin', '--tmpfs', '/usr/local/bin', '--symlink', store, '/run/current-system/sw'],
    ...['--symlink', `${store}/bin/bash`, '/bin/sh', '--symlink', `${store}/bin/env`, '/usr/bin/env'],
    ...['--setenv', 'PATH', '/run/current-system/sw/bin:/nix/store/abc-nodejs/bin'],
  ];
  return world.host('bwrap', [...options, ...command]);
}
