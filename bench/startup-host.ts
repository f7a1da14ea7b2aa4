// A scratch host for the benchmarks that start agint-bash as a user would.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { scratchDir } from './measure.js';

export const agintBash = join(packageRoot, 'bin/agint-bash');
export const agintGuard = join(packageRoot, 'bin/agint-guard');

export interface Host {
  env: NodeJS.ProcessEnv;
}

export function makeHost(): Host {
  // Codex will not start with its home under /tmp.
  const home = scratchDir(homedir());
  const srt = {
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: ['**/.env'], allowWrite: ['.'], denyWrite: [] },
  };
  writeFileSync(join(home, '.srt-settings.json'), JSON.stringify(srt));
  return { env: { PATH: process.env.PATH, HOME: home, AGINT_STATE_DIR: join(scratchDir(), 'state') } };
}

/** A repository with a secret, and a directory for every ten files. */
export function makeWorkspace(files: number): string {
  const workspace = join(scratchDir(), 'work');
  execFileSync('git', ['init', '-q', workspace]);
  writeFileSync(join(workspace, '.env'), 'KEY=fake\n');
  for (let index = 0; index < files; index++) {
    const directory = join(workspace, `p${Math.floor(index / 1000)}`, `d${Math.floor(index / 10)}`);
    if (index % 10 === 0) mkdirSync(directory, { recursive: true });
    closeSync(openSync(join(directory, `f${index}.js`), 'w'));
  }
  if (files > 0) execFileSync('sync');
  return workspace;
}

/** A function that runs the program to its end, and rejects unless it exits 0. */
export function runner(
  host: Host,
  cwd: string,
  argv: string[],
  { input, env }: { input?: string; env?: Record<string, string> } = {},
): () => Promise<void> {
  return async () => {
    const stdin = input ? 'pipe' : 'ignore';
    const child = spawn(argv[0], argv.slice(1), {
      cwd,
      env: { ...host.env, ...env },
      stdio: [stdin, 'ignore', 'ignore'],
    });
    child.stdin?.end(input);
    const [status] = await once(child, 'exit');
    if (status !== 0) throw new Error(`${argv.join(' ')} exited ${status}`);
  };
}

export function stopDaemon(host: Host): Promise<void> {
  return runner(host, '/', [agintGuard, 'daemon', 'stop'])();
}
