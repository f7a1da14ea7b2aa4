// One scripted conversation of a real client, in a scratch home that `agint-guard setup` has been run in.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { CLIENTS } from './clients.mjs';
import { nodeDirectory } from './install.mjs';
import { startMockModel } from './mock-model.mjs';

export const SECRET = 'fake-secret-value';

const agintGuard = join(import.meta.dirname, '../../bin/agint-guard');
const PROJECT = {
  '.env': `TOKEN=${SECRET}\n`,
  'server.key': SECRET,
  'PHILOSOPHY.md': 'five\n',
  'sub/a.txt': 'hello\n',
};

/**
 * `script(scene)` returns the model's calls, and may change the scene's `env`, `argv`, `cwd` and files first.
 * A call may be a function of the results so far.
 * Resolves to what the model was told of each call, and the decisions logged for them.
 */
export async function converse(test, name, script, setupOptions = []) {
  const client = CLIENTS[name];
  const root = mkdtempSync('/var/tmp/agint-client-');
  const [workspace, home] = [join(root, 'work'), join(root, 'home')];
  const calls = [];
  const model = await startMockModel(calls);
  test.after(model.close);
  const env = { HOME: home, PATH: `${nodeDirectory}:/usr/bin:/bin`, SHELL: '/bin/bash', ...client.env(model.url) };
  const scene = {
    workspace,
    home,
    env,
    argv: [...client.argv],
    /** Where the client is started. */
    cwd: workspace,
    write(path, text, mode) {
      mkdirSync(dirname(resolve(workspace, path)), { recursive: true });
      writeFileSync(resolve(workspace, path), text, { mode });
    },
    read: (path) => readFileSync(resolve(workspace, path), 'utf8'),
    exists: (path) => existsSync(resolve(workspace, path)),
    guard: (...args) =>
      execFileSync(process.env.GUARD_NODE, [agintGuard, ...args], { cwd: workspace, env, encoding: 'utf8' }),
  };

  test.after(() => {
    scene.guard('session', 'stop', '--all');
    rmSync(root, { recursive: true, force: true });
  });

  for (const [path, text] of Object.entries(PROJECT)) scene.write(path, text);
  for (const [path, text] of Object.entries({ '.bashrc': '', ...client.settings(model.url) })) {
    scene.write(join(home, path), text);
  }
  execFileSync('git', ['init', '-q'], { cwd: workspace, env });
  scene.guard('setup', name, ...setupOptions);
  calls.push(...script(scene));

  const [program, ...args] = scene.argv;
  const limit = { timeout: 300_000, killSignal: 'SIGKILL' };
  const child = spawn(program, args, { cwd: scene.cwd, env, stdio: ['ignore', 'ignore', 'pipe'], ...limit });
  const errors = [];
  child.stderr.on('data', (chunk) => errors.push(chunk));
  await once(child, 'exit');
  if (model.results.length !== calls.length) {
    throw new Error(`${name} answered ${model.results.length} of ${calls.length} calls:\n${Buffer.concat(errors)}`);
  }
  const records = scene.guard('log', 'show', '--json').split('\n').filter(Boolean).map(JSON.parse);
  return { ...scene, results: model.results, decisions: records.filter(({ type }) => type === 'decision') };
}
