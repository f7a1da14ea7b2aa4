// The interactive shell beside plain bash, both on a pty: Enter to the next prompt, and a flood of output.

import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageRoot } from '../src/base/package.js';
import { percentile, scratchDir } from './measure.js';

// It finds its native part beside itself, so it cannot be bundled.
const { spawn }: typeof import('node-pty') = createRequire(`${packageRoot}/`)('node-pty');

const PROMPT = 'ready> ';
const ROUNDS = 300;
const FLOOD_MB = 100;

function openShell(program: string, extra: Record<string, string> = {}) {
  const root = scratchDir();
  const cwd = join(root, 'work');
  mkdirSync(cwd);
  execFileSync('git', ['init', '-q'], { cwd });
  const env = { PATH: process.env.PATH, HOME: root, TERM: 'xterm', AGINT_STATE_DIR: join(root, 'state'), PS1: PROMPT };
  const pty = spawn(program, ['--norc', '-i'], { cwd, env: { ...env, ...extra }, encoding: null });
  /** Milliseconds from the keys until `wanted` shows. */
  const type = (keys: string, wanted: string): Promise<number> =>
    new Promise((resolve) => {
      const start = performance.now();
      let tail = '';
      const listener = pty.onData((data) => {
        tail = (tail + (data as unknown as Buffer).toString('latin1', Math.max(0, data.length - 64))).slice(-128);
        if (!tail.includes(wanted)) return;
        listener.dispose();
        resolve(performance.now() - start);
      });
      pty.write(keys);
    });
  const peakMiB = (): number =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pty.pid}/status`, 'utf8'))[1]) / 1024;
  const close = (): Promise<unknown> => new Promise((resolve) => pty.onExit(resolve) && pty.write('exit\r'));
  return { pty, type, peakMiB, close, started: type('', PROMPT) };
}

async function main(): Promise<void> {
  const agintBash = join(packageRoot, 'bin/agint-bash');
  const programs: [string, string, Record<string, string>?][] = [
    ['bash', 'bash'],
    ['agint-bash', agintBash],
    ['agint-bash, recording', agintBash, { AGINT_RECORD: '1' }],
  ];
  const contenders = [];
  for (const [name, program, env] of programs) {
    const shell = openShell(program, env);
    contenders.push({ name, shell, startMs: await shell.started, times: [] as number[] });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { shell, times } of contenders) {
      await shell.type('true', 'true');
      times.push(await shell.type('\r', PROMPT));
    }
  }

  const rows = {};
  for (const { name, shell, startMs, times } of contenders) {
    const before = shell.peakMiB();
    const flooded = shell.type(`yes ${'x'.repeat(79)} | head -c ${FLOOD_MB}MB; echo done$?\r`, 'done0');
    // A terminal that stalls must hold the program back, and not fill our memory.
    shell.pty.pause();
    const stalled = await sleep(1000, 1000);
    shell.pty.resume();
    const floodMs = (await flooded) - stalled;
    const round = (value: number): number => Number(value.toFixed(1));
    rows[name] = {
      'first prompt, ms': round(startMs),
      '`true`, median ms': round(percentile(times, 0.5)),
      'p95 ms': round(percentile(times, 0.95)),
      [`${FLOOD_MB} MB, s`]: round(floodMs / 1000),
      'peak MiB before': round(before),
      after: round(shell.peakMiB()),
    };
    await shell.close();
  }
  console.table(rows);
}

void main();
