// Builds the two seccomp filters, as classic BPF: one that holds calls for the supervisor, and one that refuses.
import { constants } from 'node:os';
import policyData from '../../rules/syscalls.yaml';
import numberData from '../../rules/syscalls-numbers.yaml';
import { Failure } from '../base/errors.js';
import type { Profile } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { RLIMIT_CORE } from './limits/limits.js';
import { highestDescriptors } from './limits/open-files.js';

export type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];
/** Instructions that end in a verdict on every path. */
type Block = Instruction[];

export interface Architecture {
  audit: number;
  calls: Record<string, number>;
}

const policy = policyData as {
  refused: Record<string, string[]>;
  absent: string[];
  debugging: string[];
  namespace_flags: number;
  terminal_ioctls: number[];
  socket_families: number[];
};

const [LOAD, RETURN, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT] = [0x20, 0x06, 0x15, 0x35, 0x45];
const [NUMBER_FIELD, ARCHITECTURE_FIELD, FIRST_ARGUMENT] = [0, 4, 16];
const CLONE_THREAD = 0x10000;
const CLONE_EXIT_SIGNAL = 0xff;
const CLONE_FILES = 0x400;
const UNCHANGED = 0xffffffff;
/** O_WRONLY, O_RDWR, O_CREAT and O_TRUNC. */
const OPENS_TO_WRITE = 0o1103;
/** FALLOC_FL_PUNCH_HOLE, _COLLAPSE_RANGE, _ZERO_RANGE, _INSERT_RANGE and _WRITE_ZEROES. */
const DISCARDS_CONTENT = 0xba;
const [F_SETFL, O_APPEND, RWF_NOAPPEND] = [4, 0o2000, 0x20];
const [O_PATH, O_DIRECTORY] = [0o10000000, { x64: 0o200000, arm64: 0o40000 }];
/** The monitor has a case for each in src/native/monitor/calls.c. */
const ALWAYS_HELD = `execve execveat creat truncate ftruncate mkdir mkdirat mknod mknodat symlink symlinkat link linkat
  unlink unlinkat rmdir rename renameat renameat2 chmod fchmod fchmodat fchmodat2 chown lchown fchown fchownat
  utime utimes setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
  umask connect bind listen sendmsg sendmmsg`.split(/\s+/);

const verdict = (value: number): Block => [[RETURN, 0, 0, value]];
const failWith = (errno: number): Block => verdict(0x50000 + errno);
const [ALLOW, HOLD, KILL] = [verdict(0x7fff0000), verdict(0x7fc00000), verdict(0x80000000)];
const [REFUSE, ABSENT] = [failWith(constants.errno.EPERM), failWith(constants.errno.ENOSYS)];

export function architecture(name: string = process.arch): Architecture {
  const found = (numberData as Record<string, Architecture>)[name];
  if (!found) throw new Failure(`commands cannot be confined on ${name}`, 'use an x86-64 or arm64 machine');
  return found;
}

// Only an argument's low half is tested, since the kernel ignores the high half of each of these.
function byArgument(position: number, test: number, operands: number[], then: Block, otherwise: Block): Block {
  const tests = operands.map(
    (operand, i): Instruction => [test, operands.length - i - 1 + otherwise.length, 0, operand],
  );
  return [[LOAD, 0, 0, FIRST_ARGUMENT + 8 * position], ...tests, ...otherwise, ...then];
}

function ifNull(position: number, then: Block, otherwise: Block): Block {
  const [low, high] = [FIRST_ARGUMENT + 8 * position, FIRST_ARGUMENT + 8 * position + 4];
  return [
    [LOAD, 0, 0, low],
    [IF_EQUAL, 0, 2 + then.length, 0],
    [LOAD, 0, 0, high],
    [IF_EQUAL, 0, then.length, 0],
    ...then,
    ...otherwise,
  ];
}

/** Neither a handle nor a directory that is opened for reading gives a file's content. */
function ifGivesContent(position: number, target: Architecture): Block {
  const directory = target === architecture('x64') ? O_DIRECTORY.x64 : O_DIRECTORY.arm64;
  const unlessListed = byArgument(position, IF_ANY_BIT, [directory], ALLOW, HOLD);
  return byArgument(
    position,
    IF_ANY_BIT,
    [O_PATH],
    ALLOW,
    byArgument(position, IF_ANY_BIT, [OPENS_TO_WRITE], HOLD, unlessListed),
  );
}

/** The calls that fail with EPERM whatever their arguments. */
function forbidden(profile: Profile, { sandbox_permissions, workspace_permissions }: Boundary): string[] {
  const lifted = profile !== 'eval' && workspace_permissions.debugging ? policy.debugging : [];
  return [...Object.values(policy.refused).flat(), ...sandbox_permissions.denied_syscalls].filter(
    (name) => !lifted.includes(name),
  );
}

/** Those of them that the supervisor refuses, so that a note can name them. Without a supervisor they fail too. */
function noted(profile: Profile, boundary: Boundary): string[] {
  return profile === 'eval'
    ? []
    : forbidden(profile, boundary).filter((name) => Object.values(policy.refused).flat().includes(name));
}

/** Every call that is not in `blocks` gets `usual`; one that is newer than our table, or x32's, gets `unknown`. */
function compile(target: Architecture, blocks: Map<string, Block>, usual: Block, unknown: Block): Instruction[] {
  const byNumber: Block[] = [];
  for (const [name, block] of blocks) {
    const number = target.calls[name];
    if (number !== undefined) byNumber[number] = block;
  }
  const end = Math.max(...Object.values(target.calls)) + 1;
  const program: Instruction[] = [
    [LOAD, 0, 0, ARCHITECTURE_FIELD],
    [IF_EQUAL, 1, 0, target.audit],
    ...KILL,
    [LOAD, 0, 0, NUMBER_FIELD],
  ];
  // A run of numbers with one verdict costs one test.
  for (let number = 0; number < end; number++) {
    const block = byNumber[number] ?? usual;
    if (number === end - 1 || block !== (byNumber[number + 1] ?? usual)) {
      program.push([IF_AT_LEAST, block.length, 0, number + 1], ...block);
    }
  }
  return [...program, ...unknown];
}

/** The calls that go to the monitor. A refusal by the other filter outranks these. */
export function heldCalls(
  target: Architecture,
  profile: Profile,
  boundary: Boundary,
  sharesProcessGroup: boolean,
): Instruction[] {
  const blocks = new Map([...ALWAYS_HELD, ...noted(profile, boundary)].map((name) => [name, HOLD]));
  blocks.set('open', ifGivesContent(1, target)).set('openat', ifGivesContent(2, target));
  blocks
    .set('utimensat', ifNull(1, ALLOW, HOLD))
    .set('futimesat', ifNull(1, ALLOW, HOLD))
    .set('sendto', ifNull(4, ALLOW, HOLD));
  blocks.set('fallocate', byArgument(1, IF_ANY_BIT, [DISCARDS_CONTENT], HOLD, ALLOW));
  // Undo keeps no copy of a large file while it can only be appended to.
  blocks.set('fcntl', byArgument(1, IF_EQUAL, [F_SETFL], byArgument(2, IF_ANY_BIT, [O_APPEND], ALLOW, HOLD), ALLOW));
  blocks.set('pwritev2', byArgument(5, IF_ANY_BIT, [RWF_NOAPPEND], HOLD, ALLOW));
  blocks.set('unshare', byArgument(0, IF_ANY_BIT, [policy.namespace_flags], HOLD, ALLOW));
  if (profile === 'eval') {
    blocks.set('fork', HOLD).set('vfork', HOLD);
    blocks.set('clone', byArgument(0, IF_ANY_BIT, [CLONE_THREAD], ALLOW, HOLD));
    const highest = highestDescriptors(boundary.sandbox_permissions.max_open_files);
    blocks.set('close', byArgument(0, IF_EQUAL, highest, HOLD, ALLOW)).set('exit_group', HOLD);
  }
  // `kill 0` would reach the caller's processes too, whatever their namespace.
  if (sharesProcessGroup) blocks.set('kill', byArgument(0, IF_EQUAL, [0], HOLD, ALLOW));
  return compile(target, blocks, ALLOW, ALLOW);
}

export function refusedCalls(target: Architecture, profile: Profile, boundary: Boundary): Instruction[] {
  const { allowed_syscalls, runtime_syscalls } = boundary.sandbox_permissions;
  const usual = profile === 'eval' ? REFUSE : ALLOW;
  const blocks = new Map<string, Block>();
  if (profile === 'eval') {
    const held = ['execve', 'execveat', 'clone', 'fork', 'vfork'];
    for (const name of [...allowed_syscalls, ...runtime_syscalls, ...held]) blocks.set(name, ALLOW);
  }
  const narrow = (name: string, block: Block): void => {
    if ((blocks.get(name) ?? usual) === ALLOW) blocks.set(name, block);
  };
  // Only a thread may share its descriptors, since the monitor counts threads to know that none can swap one.
  const sharesDescriptors = byArgument(
    0,
    IF_ANY_BIT,
    [CLONE_THREAD],
    ALLOW,
    byArgument(0, IF_ANY_BIT, [CLONE_FILES], REFUSE, ALLOW),
  );
  const otherwise = forbidden(profile, boundary).includes('ptrace') ? sharesDescriptors : ALLOW;
  narrow('clone', byArgument(0, IF_ANY_BIT, [policy.namespace_flags & ~CLONE_EXIT_SIGNAL], REFUSE, otherwise));
  narrow('ioctl', byArgument(1, IF_EQUAL, policy.terminal_ioctls, REFUSE, ALLOW));
  for (const name of ['socket', 'socketpair']) {
    narrow(name, byArgument(0, IF_EQUAL, policy.socket_families, ALLOW, failWith(constants.errno.EAFNOSUPPORT)));
  }
  // It does nothing, rather than fail: thread pools give up when it fails.
  if (boundary.workspace_permissions.max_cpu !== 'unlimited' || profile === 'eval') {
    narrow('sched_setaffinity', failWith(0));
  }
  // The kernel would write a core file past the monitor, so the limit stays 0. Test scripts raise it under `set -e`.
  narrow('setrlimit', byArgument(0, IF_EQUAL, [RLIMIT_CORE], failWith(0), ALLOW));
  narrow('prlimit64', byArgument(1, IF_EQUAL, [RLIMIT_CORE], ifNull(3, failWith(0), ALLOW), ALLOW));
  // No other user exists in the sandbox, which the kernel calls invalid. Outside, it would not be permitted.
  for (const [kind, own] of Object.entries({ uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 })) {
    const ifOwn = (then: Block, position: number): Block =>
      byArgument(position, IF_EQUAL, [own, UNCHANGED], then, REFUSE);
    for (const [prefix, positions] of Object.entries({ set: [0], setre: [0, 1], setres: [0, 1, 2] }))
      narrow(prefix + kind, positions.reduce(ifOwn, ALLOW));
  }
  for (const name of policy.absent) blocks.set(name, ABSENT);
  const held = noted(profile, boundary);
  for (const name of forbidden(profile, boundary)) if (!held.includes(name)) blocks.set(name, REFUSE);
  return compile(target, blocks, usual, ABSENT);
}
