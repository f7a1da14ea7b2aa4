// Answers the system calls that the kernel holds: every exec, the writes that a part watches, and in the eval profile
// every fork.

import { close, closeSync, readFileSync, readlinkSync, write } from 'node:fs';
import { constants } from 'node:os';
import { PROCESS_GONE, unless } from '../base/expected.js';
import { messageOf } from '../base/failure.js';
import { addon, type FileCall, type HeldCall } from '../base/native.js';
import { printable } from '../base/text.js';
import type { ExecSubject } from '../policy/verdict.js';
import type { Views } from './launch.js';
import { hasAllFilesOpen } from './limits/open-files.js';
import type { Part } from './part.js';
import type { SandboxOutcome, SandboxRequest } from './request.js';
import { architecture } from './seccomp.js';
import { watchedNames, writesOf } from './writes.js';

const [LET_IT_RUN, RETURN_ZERO] = [-1, 0];
const MOST_PROGRAMS = 64;
const LONGEST_PROGRAM = 256;
const ENV = ['/usr/bin/env', '/bin/env'];

export interface Supervisor {
  summary(): Pick<SandboxOutcome, 'programs' | 'execCount'>;
  reachedOpenFiles(): boolean;
  /** The listener may be closed after this. */
  stop(): void;
}

export function supervise(
  request: SandboxRequest,
  views: Views,
  { parts, journal }: { parts: Part[]; journal: number },
  signalGroup: (signal: number) => void,
): Supervisor {
  const { listener, root } = views;
  const watchers = parts.flatMap(({ writes }) => writes ?? []);
  const programs = new Set<string>();
  let execCount = 0;
  let bashStarted = false;
  let forkedInPlace = false;
  let reachedOpenFiles = false;
  let stopped = false;

  const answer = ({ id }: HeldCall, errno: number): void => {
    if (!stopped) addon().answerCall(listener, id, errno);
  };

  // The write may block until the reader, who could be this very process, has made room.
  const refuse = (call: HeldCall, message: string, errno: number = constants.errno.EPERM): void => {
    const stderr = message ? addon().borrowStderr(processOf(call.pid)) : undefined;
    const fail = (): void => answer(call, errno);
    if (stderr === undefined) fail();
    else write(stderr, message, () => close(stderr, fail));
  };

  // No verdict lets a fork through: it is asked for the sake of the message and the log.
  const consult = (call: HeldCall, subject: ExecSubject, cwd: string, proceed?: () => void): void => {
    const settle = (refusal: string | undefined): void => {
      if (refusal === undefined && subject.forks === undefined) proceed?.();
      else refuse(call, refusal ?? '');
    };
    const verdict = request.superviseExec(subject, cwd, call.pid);
    if (verdict instanceof Promise) verdict.then(settle).catch((error: unknown) => refuse(call, unjudged(error)));
    else settle(verdict);
  };

  const onExec = (call: Extract<HeldCall, { executable: string }>): void => {
    const { executable, argv, cwd, pid } = call;
    // `env` only passes control on, as in `#!/usr/bin/env python3`.
    const isSecondProgram = request.profile === 'eval' && execCount > 0 && !ENV.includes(programOf(pid));
    const forks = isSecondProgram ? 'a second program' : undefined;
    consult(call, { executable, argv, forks }, cwd, () => {
      if (!stopped) for (const part of parts) part.beforeExec?.({ executable, argv }, cwd, pid);
      answer(call, LET_IT_RUN);
      execCount++;
      if (programs.size < MOST_PROGRAMS) programs.add(executable.slice(0, LONGEST_PROGRAM));
    });
  };

  // Bash forks for its last program if that is redirected, or in a script. The verdict has made sure that nothing
  // follows it, so bash is told that it is the child, and goes on to become the program.
  const onFork = (call: HeldCall): void => {
    if (forkedInPlace || execCount > 0 || !request.program.isSeenWhole) {
      const executable = programOf(call.pid);
      consult(call, { executable, argv: [executable], forks: 'a child process' }, request.cwd);
    } else answer(call, RETURN_ZERO);
    forkedInPlace = true;
  };

  const onFileCall = (call: HeldCall & FileCall): void => {
    const writes = writesOf(call, call.pid, root);
    for (const watcher of watchers) {
      for (const held of writes) {
        const reply = watcher.before(held);
        if (!reply) continue;
        if ('errno' in reply) refuse(call, reply.message ?? '', reply.errno);
        else {
          if (!addon().answerWithFile(listener, call.id, reply.descriptor, call.flags)) refuse(call, '');
          closeSync(reply.descriptor);
        }
        return;
      }
    }
    answer(call, LET_IT_RUN);
  };

  const onKillGroup = (call: HeldCall): void => {
    const inCallersGroup = groupOf(call.pid) === groupOf(request.starter?.pid ?? process.pid);
    answer(call, inCallersGroup ? RETURN_ZERO : LET_IT_RUN);
    if (inCallersGroup && call.secondArgument > 0) signalGroup(call.secondArgument);
  };

  const onRelease = (call: HeldCall): void => {
    reachedOpenFiles ||= hasAllFilesOpen(call.pid, request.boundary.sandbox_permissions.max_open_files);
    answer(call, LET_IT_RUN);
  };

  const { receiver, queue } = addon().startReceiver(listener, root, journal, watchedNames(watchers));
  const queueWatcher = addon().watch(queue, () => {
    const call = addon().takeCall(receiver, bashStarted ? 1 : 0);
    if (call === 'quiet') for (const part of parts) part.onQuiet?.();
    if (typeof call !== 'object') return;
    try {
      if (!bashStarted) answer(call, LET_IT_RUN);
      else if (call.kind !== undefined) onFileCall(call);
      else if (call.executable !== undefined) onExec(call);
      else if (call.number === architecture().calls.kill) onKillGroup(call);
      else if (['close', 'exit_group'].some((name) => call.number === architecture().calls[name])) onRelease(call);
      else onFork(call);
      bashStarted = true;
    } catch (error) {
      refuse(call, unjudged(error));
    }
  });

  function stop(): void {
    if (stopped) return;
    stopped = true;
    addon().unwatch(queueWatcher);
    addon().stopReceiver(receiver);
  }
  return { summary: () => ({ programs: [...programs], execCount }), reachedOpenFiles: () => reachedOpenFiles, stop };
}

export function unjudged(error: unknown): string {
  return `agint-bash: this call could not be judged: ${printable(messageOf(error))}\n`;
}

function programOf(pid: number): string {
  return unless(PROCESS_GONE, () => readlinkSync(`/proc/${pid}/exe`)) ?? '';
}

function statusField(pid: number, name: string): number | undefined {
  const status = unless(PROCESS_GONE, () => readFileSync(`/proc/${pid}/status`, 'latin1'));
  const value = new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(status ?? '')?.[1];
  return value === undefined ? undefined : Number(value);
}

function processOf(thread: number): number {
  return statusField(thread, 'Tgid') ?? thread;
}

function groupOf(pid: number): number {
  const group = statusField(pid, 'NSpgid');
  if (group === undefined) throw new Error('its process group is unknown');
  return group;
}
