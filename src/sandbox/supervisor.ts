// Answers the monitor's questions, and the calls that it passes on: every exec, and in the eval profile every fork.

import { close, closeSync, readFileSync, readlinkSync, write } from 'node:fs';
import { constants } from 'node:os';
import { messageOf, PROCESS_GONE, unless } from '../base/errors.js';
import { addon } from '../base/native.js';
import { printable } from '../base/text.js';
import type { ExecSubject } from '../policy/verdict.js';
import type { SandboxHandles } from './launch.js';
import { hasAllFilesOpen } from './limits/open-files.js';
import type { FileCalls } from './monitor/file-calls.js';
import { OwnSockets } from './monitor/own-sockets.js';
import {
  type Answer,
  type HeldCall,
  type Message,
  type Question,
  sendAnswer,
  withMessage,
} from './monitor/protocol.js';
import type { Part, Report } from './part.js';
import type { SandboxRequest } from './request.js';
import { architecture } from './seccomp.js';

const [LET_IT_RUN, RETURN_ZERO] = [-1, 0];
/** A job may keep them coming. */
const MOST_DRAINED = 1000;
const ENV = ['/usr/bin/env', '/bin/env'];

export interface Supervisor {
  reachedOpenFiles(): boolean;
  messageCount(): number;
  /** Takes the messages that are still waiting. */
  drain(): void;
  /** The channel may be closed after this. */
  stop(): void;
}

export function supervise(
  request: SandboxRequest,
  handles: SandboxHandles,
  { parts, files }: { parts: Part[]; files: FileCalls },
  { signalGroup, fail }: { signalGroup(signal: number): void; fail(error: unknown): void },
): Supervisor {
  const { channel } = handles;
  const sessionSockets = request.enclosure?.session?.sockets;
  const sockets = sessionSockets ?? new OwnSockets();
  let [listener, messageCount] = [-1, 0];
  let hasRunProgram = false;
  let bashStarted = false;
  let forkedInPlace = false;
  let reachedOpenFiles = false;
  let stopped = false;

  const answer = ({ id }: HeldCall, errno: number): void => {
    if (!stopped) addon().answerCall(listener, id, errno);
  };

  // The write may block until the reader, who could be this very process, has made room.
  const refuse = (call: HeldCall, message: string): void => {
    const stderr = message ? addon().borrowStderr(processOf(call.pid)) : undefined;
    const end = (): void => answer(call, constants.errno.EPERM);
    if (stderr === undefined) end();
    else write(stderr, message, () => close(stderr, end));
  };

  // No verdict lets a fork through: it is asked for the sake of the message and the log.
  const consult = (
    call: HeldCall & { environ?: string[] },
    subject: ExecSubject,
    cwd: string,
    proceed?: () => void,
  ): void => {
    const settle = (refusal: string | undefined): void => {
      if (refusal === undefined && subject.forks === undefined) proceed?.();
      else refuse(call, refusal ?? '');
    };
    const verdict = request.superviseExec(subject, cwd, call.pid, call.environ ?? []);
    if (verdict instanceof Promise) verdict.then(settle).catch((error: unknown) => refuse(call, unjudged(error)));
    else settle(verdict);
  };

  const onExec = (call: Extract<Message, { kind: 'exec' }>): void => {
    const { executable, argv, cwd, pid } = call;
    // `env` only passes control on, as in `#!/usr/bin/env python3`.
    const isSecondProgram = request.profile === 'eval' && hasRunProgram && !ENV.includes(programOf(pid));
    const forks = isSecondProgram ? 'a second program' : undefined;
    consult(call, { executable, argv, forks }, cwd, () => {
      const [refusal] = parts.flatMap(
        (part) => part.refusalOfExec?.({ executable, argv }, cwd, files.rules.survey) ?? [],
      );
      if (refusal) return refuse(call, `agint-bash: ${printable(refusal)}\n`);
      if (!stopped) for (const part of parts) part.beforeExec?.({ executable, argv }, cwd, pid);
      answer(call, LET_IT_RUN);
      hasRunProgram = true;
    });
  };

  // Bash forks for its last program if that is redirected, or in a script. The verdict has made sure that nothing
  // follows it, so bash is told that it is the child, and goes on to become the program.
  const onFork = (call: HeldCall): void => {
    if (forkedInPlace || hasRunProgram || !request.program.isSeenWhole) {
      const executable = programOf(call.pid);
      consult(call, { executable, argv: [executable], forks: 'a child process' }, request.cwd);
    } else answer(call, RETURN_ZERO);
    forkedInPlace = true;
  };

  const onKillGroup = (call: Extract<Message, { kind: 'call' }>): void => {
    const inCallersGroup = groupOf(call.pid) === groupOf(request.starter?.pid ?? process.pid);
    answer(call, inCallersGroup ? RETURN_ZERO : LET_IT_RUN);
    if (inCallersGroup && call.secondArgument > 0) signalGroup(call.secondArgument);
  };

  const onRelease = (call: HeldCall): void => {
    reachedOpenFiles ||= hasAllFilesOpen(call.pid, request.boundary.sandbox_permissions.max_open_files);
    answer(call, LET_IT_RUN);
  };

  const report = (kind: Report, value: string, pid: number): void => {
    for (const part of parts) part.onReport?.(kind, value, pid);
  };

  const onCall = (call: Extract<Message, { kind: 'call' }>): void => {
    const [name = ''] = Object.entries(architecture().calls).find(([, number]) => number === call.number) ?? [];
    if (name === 'kill') onKillGroup(call);
    else if (name === 'close' || name === 'exit_group') onRelease(call);
    else if (['clone', 'fork', 'vfork'].includes(name)) onFork(call);
    // Any other is held only so that a note can name it.
    else {
      report('call', name, call.pid);
      answer(call, constants.errno.EPERM);
    }
  };

  const onQuestion = (question: Question): Answer => {
    const { kind, place, pid } = question;
    if (kind === 'bound') sockets.add(place);
    else if (kind !== 'connect') return files.answer(question);
    if (sockets.has(place.stats)) return 'go';
    report('socket', place.path, pid);
    return { errno: constants.errno.ECONNREFUSED };
  };

  const onMessage = (message: Message): void => {
    messageCount++;
    if (message.kind === 'listener') listener = message.listener;
    else if (message.kind === 'report') report(message.what as Report, message.value, message.pid);
    else if (!('id' in message)) sendAnswer(channel, onQuestion(message));
    else {
      try {
        if (!bashStarted) answer(message, LET_IT_RUN);
        else if (message.kind === 'exec') onExec(message);
        else onCall(message);
        bashStarted = true;
      } catch (error) {
        refuse(message, unjudged(error));
      }
    }
  };

  // A monitor that gets no answer would wait for ever, so a failure of ours ends the sandbox.
  const take = (): boolean | undefined => {
    try {
      const isOpen = stopped ? undefined : withMessage(channel, onMessage);
      if (isOpen === false) stop();
      return isOpen;
    } catch (error) {
      stop();
      fail(error);
      return false;
    }
  };
  const watcher = addon().watch(channel, take);

  function stop(): void {
    if (stopped) return;
    stopped = true;
    addon().unwatch(watcher);
    if (listener !== -1) closeSync(listener);
    if (!sessionSockets) sockets.close();
  }
  return {
    reachedOpenFiles: () => reachedOpenFiles,
    messageCount: () => messageCount,
    drain() {
      for (let left = MOST_DRAINED; left > 0 && take(); ) left--;
    },
    stop,
  };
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
