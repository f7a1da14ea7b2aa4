// A client starts its hook through a shell, and reads all of that shell's output as one JSON text. If a start-up file
// prints anything, the answer is lost and the call runs as the model wrote it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { PROCESS_GONE, unless } from '../base/expected.js';
import { ancestryOf } from '../base/processes.js';
import { isHookCommand, type RouteFiles } from './route.js';

export const SILENCE_ADVICE =
  "the person has the shell's start-up files (BASH_ENV, ~/.bashrc, ~/.zshenv) print only in an interactive shell";

const PRINT_COUNTERS = 'trap - EXIT; command -p cat /proc/$$/io >&2; :';

const writesIn = (counters: string): string | undefined => /^syscw: (\d+)$/m.exec(counters)?.[1];

/**
 * Whether the client gets nothing but our answer. What is in a pipe cannot be seen from this end, but the kernel counts
 * a shell's writes. If it made some, a second start must make as many and print nothing.
 */
export async function isShellSilent(parent: number, files: RouteFiles | undefined): Promise<boolean> {
  const shell = `/proc/${ancestryOf(parent, ({ name }) => name !== 'timeout').at(-1)?.pid}`;
  const read = (name: string): string => unless(PROCESS_GONE, () => readFileSync(`${shell}/${name}`, 'utf8')) ?? '';
  const [argv, counters] = [read('cmdline').split('\0').slice(0, -1), read('io')];
  if (!files || !isHookCommand(argv.pop(), files) || writesIn(counters) === '0') return true;

  const variables = [...read('environ').matchAll(/([^\0=]+)=([^\0]*)/g)];
  // A child of Node writes one byte before its exec, so sh starts the shell.
  const again = spawn('/bin/sh', ['-c', '"$@"; :', 'sh', ...argv, PRINT_COUNTERS], {
    env: Object.fromEntries(variables.map(([, name, value]) => [name, value])),
    cwd: `${shell}/cwd`,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr] = await Promise.all([text(again.stdout), text(again.stderr), once(again, 'exit')]);
  return stdout.trim() === '' && (writesIn(stderr) === writesIn(counters) || /^wchar: 1$/m.test(counters));
}
