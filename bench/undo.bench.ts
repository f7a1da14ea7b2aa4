// What snapshots cost in a large workspace. BENCH_FILES and BENCH_COMMANDS choose the sizes.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { bareBubblewrap, interleave, scratchDir } from './measure.js';

const library = createRequire(`${packageRoot}/`)('agint-bash');
const FILES = Number(process.env.BENCH_FILES ?? 100_000);
const COMMANDS = Number(process.env.BENCH_COMMANDS ?? 1000);
const WRITTEN = 4096;

const root = scratchDir();
const [cwd, home] = ['work', 'home'].map((name) => join(root, name));
const pathOf = (index: number): string => `p${Math.floor(index / 1000)}/d${Math.floor(index / 10)}/f${index}.js`;
const diskUse = (path: string): number => Number.parseInt(execFileSync('du', ['-sB1', path]).toString(), 10);
const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;

function environment(snapshots: string): Record<string, string> {
  const boundary = join(root, `${snapshots}.yaml`);
  writeFileSync(boundary, `extends: default\nundo: {snapshots: ${snapshots}}\n`, { mode: 0o644 });
  return {
    PATH: process.env.PATH,
    HOME: home,
    AGINT_STATE_DIR: join(root, `state-${snapshots}`),
    AGINT_BOUNDARY: boundary,
  };
}

async function program(argv: string[], env: Record<string, string>): Promise<void> {
  const [status] = await once(spawn(argv[0], argv.slice(1), { cwd, env, stdio: 'ignore' }), 'exit');
  if (status !== 0) throw new Error(`${argv.join(' ')} exited ${status}`);
}

async function seconds(work: () => unknown): Promise<string> {
  const start = performance.now();
  await work();
  return `${((performance.now() - start) / 1000).toFixed(1)} s`;
}

async function main(): Promise<void> {
  mkdirSync(home);
  for (let index = 0; index < FILES; index++) {
    if (index % 10 === 0) mkdirSync(join(cwd, pathOf(index), '..'), { recursive: true });
    const lines = Array.from(
      { length: 1 + (index % 60) },
      (_, line) => `export const v${line} = ${index * 7919 + line};\n`,
    );
    writeFileSync(join(cwd, pathOf(index)), lines.join(''));
  }
  const [on, off] = [environment('on'), environment('off')];
  const resident = async (command: string, env: Record<string, string>): Promise<void> => {
    const { exitCode, stderr } = await library.run(command, { cwd, env });
    if (exitCode !== 0) throw new Error(`${command}: ${stderr}`);
  };
  const [store, gitDir] = [join(on.AGINT_STATE_DIR, 'history'), join(root, 'git')];
  console.log(`${FILES.toLocaleString('en')} files, ${megabytes(diskUse(cwd))} on disk`);
  await resident('true', off);
  console.log(
    `  first command with its snapshot  ${await seconds(() => resident('true', on))}, ${megabytes(diskUse(store))}`,
  );
  execFileSync('git', ['init', '-q', '--bare', gitDir]);
  const gitAdd = () => program(['git', `--git-dir=${gitDir}`, '--work-tree=.', 'add', '-A'], off);
  console.log(`  git add -A                       ${await seconds(gitAdd)}, ${megabytes(diskUse(gitDir))}`);

  let count = 0;
  const change = (): string =>
    `printf %s ${Array.from({ length: WRITTEN / 8 }, () => Math.random().toString(36).slice(2, 10).padEnd(8, '0')).join('')} > ${pathOf((++count * 97) % FILES)}`;
  const shell = (command: string, env: Record<string, string>) =>
    program([join(packageRoot, 'bin/agint-bash'), '-c', command], env);
  const bubblewrap = () => program([...bareBubblewrap(cwd), 'true'], off);
  const entrances = {
    library: resident,
    'agint-bash': shell,
    'no daemon': (command, env) => shell(command, { ...env, AGINT_DAEMON: 'off' }),
  };
  console.log('  ms with snapshots off and on, and the difference as a multiple of bare bubblewrap');
  for (const [name, run] of Object.entries(entrances)) {
    for (const [label, command] of Object.entries({ true: () => 'true', 'one file': change })) {
      // The change that is made without snapshots is saved before the next command that has them, so a third takes that cost.
      const contenders = {
        bubblewrap,
        off: () => run(command(), off),
        catchUp: () => run('true', on),
        on: () => run(command(), on),
      };
      const ms = await interleave(contenders, name === 'no daemon' ? 3 : 20);
      const extra = ((ms.on - ms.off) / ms.bubblewrap).toFixed(2);
      console.log(
        `  ${name.padEnd(11)} ${label.padEnd(9)} ${ms.off.toFixed(1).padStart(6)} ${ms.on.toFixed(1).padStart(6)}  ${extra}×`,
      );
    }
  }

  await resident('true', on);
  const before = diskUse(store);
  for (let round = 0; round < COMMANDS; round++) await resident(change(), on);
  console.log(
    `  ${COMMANDS} commands wrote ${megabytes(COMMANDS * WRITTEN)}; the store grew by ${megabytes(diskUse(store) - before)}`,
  );
}

void main();
