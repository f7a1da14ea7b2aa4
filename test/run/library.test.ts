import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { makeWorld, packageDir } from '../support/world.js';

const { check, run, Failure } = createRequire(`${packageDir}/`)('agint-bash');

const world = makeWorld();
const options = { cwd: world.workspace, env: world.env };

test('check judges commands and tool calls, and logs nothing', async () => {
  const fresh = makeWorld();
  const there = { cwd: fresh.workspace, env: fresh.env };
  expect(await check('ls', there)).toEqual({ decision: 'allow', rules: [] });
  expect(await check({ tool: 'Read', input: { file_path: '.env' } }, there)).toMatchObject({
    rules: [{ id: 'bash-read-secret' }],
  });
  expect(fresh.records()).toEqual([]);
});

test('run gives the output and status, or the refusal', async () => {
  const result = await run('cat; echo err >&2; exit 4', { ...options, input: 'in' });
  expect(result).toMatchObject({ decision: 'allow', exitCode: 4, stdout: 'in', stderr: 'err\n', truncated: false });
  expect(await run('cat .env', options)).toMatchObject({
    decision: 'deny',
    exitCode: 126,
    stderr: expect.stringContaining('SECRET_READ'),
  });
});

test('commands run side by side', async () => {
  const results = await Promise.all([1, 2, 3, 4, 5, 6].map((number) => run(`echo ${number}`, options)));
  expect(results.map(({ stdout }) => stdout).join('')).toBe('1\n2\n3\n4\n5\n6\n');
});

test('output is bounded', async () => {
  expect(await run('seq 100000', { ...options, maxOutputBytes: 14 })).toMatchObject({
    exitCode: 0,
    stdout: '1\n2\n3\n4\n[588881 bytes dropped]\n100000\n',
    truncated: true,
  });
});

test('a command longer than the kernel allows in one argument runs', async () => {
  expect((await run(`wc -c <<'E'\n${'x'.repeat(500_000)}\nE`, options)).stdout).toBe('500001\n');
});

test('a timeout gives 124, even when TERM is ignored', async () => {
  expect(await run('trap "" TERM; sleep 100', { ...options, timeoutMs: 300 })).toMatchObject({ exitCode: 124 });
});

test('a cancelled command never reports success', async () => {
  const controller = new AbortController();
  const running = run('trap "exit 0" TERM; touch ready; sleep 100 & wait', { ...options, signal: controller.signal });
  await expect.poll(() => world.exists('ready'), { timeout: 60_000 }).toBe(true);
  controller.abort();
  expect((await running).exitCode).toBe(143);
});

test('an edited boundary applies to the next command, and a bad one rejects', async () => {
  const edited = makeWorld({ boundary: '' });
  const there = { cwd: edited.workspace, env: edited.env };
  expect((await run('date', there)).exitCode).toBe(0);
  edited.setBoundary('rules: [{id: no-date, action: deny, program: date, reason: No.}]');
  expect((await run('date', there)).exitCode).toBe(126);
  edited.setBoundary('nonsense: 1');
  await expect(run('true', there)).rejects.toBeInstanceOf(Failure);
});

test('a timeout is logged as a limit, and an endless one never strikes', async () => {
  const { record } = await run('sleep 100', { ...options, timeoutMs: 100 });
  expect(world.records().find(({ of }) => of === record)).toMatchObject({ limit: { name: 'time', value: '100ms' } });
  for (const timeoutMs of [Number.POSITIVE_INFINITY, 2 ** 32]) {
    expect(await run('sleep 0.1; echo done', { ...options, timeoutMs })).toMatchObject({
      exitCode: 0,
      stdout: 'done\n',
    });
  }
});

test('more output than a string holds is cut, whatever the limit', async () => {
  const result = await run('head -c 600M /dev/zero; echo end', {
    ...options,
    maxOutputBytes: Number.POSITIVE_INFINITY,
  });
  expect([result.exitCode, result.truncated, result.stdout.slice(-4)]).toEqual([0, true, 'end\n']);
});
