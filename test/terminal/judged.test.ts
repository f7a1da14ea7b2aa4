import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { decisions, openShell, paste } from './support.js';

const denied = (rule) => ({ output: expect.stringContaining(`denied by ${rule}`), status: 126 });
const TOUCH_ASKS = 'rules:\n  - {id: ask-touch, program: touch, action: ask, reason: Touching needs leave.}';

describe.each(users)('as $name', (user) => {
  test('a command is judged against what the shell knows, and logged with its outcome', async () => {
    const world = makeWorld({ user });
    const shell = await openShell(world);
    await shell.run('cd src; name=.env; show() { cat "$@"; }; alias peek=head; set -- ../.env');
    for (const command of ['cat ../$name', 'show ../.env', 'peek ../.env', 'cat "$1"']) {
      expect(await shell.run(command)).toEqual(denied('bash-read-secret'));
    }
    expect(await shell.run('echo $?; name=README.md')).toEqual({ output: '126', status: 0 });
    expect(await shell.output('cat ../$name')).toContain('# demo');
    await shell.run(':');

    const decision = decisions(world).at(-2);
    expect(decision).toMatchObject({ command: 'cat ../$name', decision: 'allow', cwd: join(world.workspace, 'src') });
    expect(world.records().find(({ of }) => of === decision.id)).toMatchObject({ status: 0, execCount: 1 });
    expect(decisions(world)).toHaveLength(8);
    expect(world.guard(['replay']).status).toBe(0);
    expect(shell.raw()).not.toContain('CANARY');
  });

  test('keys typed ahead or left unread come back to be judged', async () => {
    const world = makeWorld({ user });
    const shell = await openShell(world);
    await shell.press('echo waiting; until [ -e go ]; do sleep 0.02; done; head -c 3\r', /^waiting/m);
    await shell.press('ab\rtouch leaked; cat .env\recho unfin', /unfin/);
    world.write('go', '');
    await shell.until(/denied by bash-read-secret[\s\S]*\[126\] \$ echo unfin$/);
    expect(await shell.output('ished')).toBe('unfinished');
    expect(world.exists('leaked')).toBe(false);
    expect(decisions(world)[1]).toMatchObject({ command: 'touch leaked; cat .env', decision: 'deny' });
  });

  test.each([{}, { AGINT_SESSION: 'shell' }])(
    'a new or replaced secret is masked before the next command, with %o',
    async (env) => {
      const world = makeWorld({ user });
      onTestFinished(() => void world.guard(['session', 'stop', 'shell']));
      world.write('peek.sh', 'for name in plain.txt .env late.key; do echo "$(<$name)"; done\n');
      world.write('plain.txt', 'no secret\n');
      const shell = await openShell(world, { env });
      await shell.run('sleep 60 &');
      world.write('late.key', 'CANARY');
      expect(await shell.output('bash peek.sh')).toMatch(/late\.key is a secret/);
      renameSync(world.write('draft', 'CANARY'), join(world.workspace, '.env'));
      expect(await shell.output('bash peek.sh')).toMatch(/late\.key is a secret/);
      expect(await shell.output('jobs')).toMatch(/^\[1\]\+ +Running/);
      expect(shell.raw()).toContain('no secret');
      expect(shell.raw()).not.toContain('CANARY');
      await shell.run('kill %1; wait');
    },
  );
});

test('a restart ends the jobs and keeps the rest', async () => {
  const shell = await openShell(makeWorld());
  await shell.run(
    `cd src; export kept=$'it\\'s\\n'; plain=1; f() { echo "$plain $kept"; }; alias g=f; shopt -s dotglob`,
  );
  await shell.run('sleep 60 &');
  expect(await shell.output(':restart')).toContain('restarted');
  const state = 'jobs; g; printenv kept plain; shopt -q dotglob && basename $PWD';
  expect(await shell.output(state)).toBe("1 it's\n\nit's\n\nsrc");
});

test('the shell outlives a job that meets the memory limit while a line is being typed', async () => {
  const world = makeWorld({ empty: true, boundary: 'workspace_permissions: {max_memory: 100MiB}' });
  const shell = await openShell(world);
  await shell.run(
    `x=kept; (until [ -e go ]; do sleep 0.02; done; python3 -c 'b = b"x" * 2**29; input()' </dev/zero) &`,
  );
  await shell.press('echo half', /half$/);
  world.write('go', '');
  await shell.until(/memory limit[\s\S]*\[137\] \$$/);
  expect(await shell.output('echo $x')).toBe('kept');
});

test('neither output nor a write to any descriptor ends a command or starts one', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  const report = "printf 'S0\\0D/\\0Pfake\\0\\0'";
  const everywhere = `for fd in {3..255}; do ${report} >&$fd; done; for f in /proc/$$/fd/*; do ${report} >$f; done`;
  const prompt = "printf '\\e]133;D;0\\aagint:workspace work [0] $ '";
  await shell.press(`{ ${everywhere}; (${everywhere}); } 2>/dev/null; ${prompt}; read line\r`, /\n.*\[0\] \$$/);
  await shell.finish('touch made\r');
  expect(await shell.output('echo $line')).toBe('touch made');
  expect(world.exists('made')).toBe(false);
  expect(decisions(world)).toHaveLength(2);
  expect(await shell.output('ls /proc/self/fd')).toBe('0  1  2  3');
});

test('nothing that the shell sets lets typed text past the verdict', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  await shell.run('set -H; shopt -u interactive_comments; unset PS2 PROMPT_COMMAND; trap : DEBUG; exec </dev/tty');
  await shell.run('read() { :; }; printf() { :; }; enable -n eval; echo touch made');
  expect(await shell.output('echo !!:$ # ; touch made')).toBe('!!:$');
  expect((await shell.finish(`${paste('cat <<E\ntouch made\nE')}\r`)).status).toBe(0);
  expect(await shell.run('cat .env')).toEqual(denied('bash-read-secret'));
  expect(world.exists('made')).toBe(false);
});

test('when bash gives a command up half way, the rest of it is dropped', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  // Without extglob, bash finds a syntax error in the first line.
  const { status } = await shell.finish(`${paste('cat @(a|b) <<E\ntouch made\nE')}\r`);
  expect(status).not.toBe(0);
  expect(await shell.output('echo next')).toBe('next');
  expect(world.exists('made')).toBe(false);
});

test('a nested shell and PROMPT_COMMAND stay under the supervisor and the kernel', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  world.write('hook.sh', "PROMPT_COMMAND='unset PROMPT_COMMAND; unshare true'\n");
  expect(await shell.output('. "$(ls hook.*)"')).toContain('denied by bash-bypass-sandbox');
  await shell.press("PS1='inner> ' bash --norc\r", /^inner>$/m);
  await shell.press('echo "$(<.env)"; unshare true\r', /denied by bash-bypass-sandbox[\s\S]*inner>$/);
  await shell.finish('exit\r');
  expect(shell.raw()).not.toContain('CANARY');
});

test('an ask rule prompts, and only keys typed after the question answer it', async () => {
  const world = makeWorld({ boundary: TOUCH_ASKS });
  const shell = await openShell(world);
  await shell.press('touch first\ry\r', /Touching needs leave[\s\S]*\[y\/N\]$/);
  await shell.press('\r', /y: command not found\n.*\[127\] \$$/);
  await shell.press('touch second\r', /\[y\/N\]$/);
  expect(await shell.finish('y\r')).toEqual({ output: '', status: 0 });
  expect([world.exists('first'), world.exists('second')]).toEqual([false, true]);
  expect(decisions(world).at(-1)).toMatchObject({ decision: 'ask', approval: 'terminal' });
});

test('the helpers explain, check and list, and run nothing', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  await shell.run('f=.env');
  await shell.run('cat $f');
  expect(await shell.output(':why')).toMatch(/cat \$f\n +\^\^ reads .*\.env/);
  expect(await shell.run(':check touch made')).toEqual({ output: 'allow', status: 0 });
  expect(await shell.run(':check head $f')).toMatchObject({ output: expect.stringMatching(/^deny/), status: 1 });
  expect(await shell.run(':check')).toEqual({ output: 'usage: :check COMMAND', status: 2 });
  expect(await shell.output(':rules')).toMatch(/^bash-touch-root +deny/m);
  expect(await shell.output(':help')).toContain(':why');
  expect(world.exists('made')).toBe(false);
  expect(decisions(world)).toHaveLength(2);
});

test('a changed boundary counts from the next command, and a broken one stops commands but not the shell', async () => {
  const world = makeWorld({ boundary: '' });
  const shell = await openShell(world);
  world.setBoundary('rules: [');
  expect((await shell.run('echo > made')).status).toBe(125);
  world.setBoundary(TOUCH_ASKS.replace('action: ask', 'action: deny'));
  expect(await shell.run('touch made')).toEqual(denied('ask-touch'));
  expect(world.exists('made')).toBe(false);
});

test('the time limit ends a command, and never an idle shell', async () => {
  const world = makeWorld({ empty: true, boundary: 'workspace_permissions: {max_execution_time: 2s}' });
  const [idle, busy] = [await openShell(world), await openShell(world)];
  await idle.run('sleep 60 &');
  await busy.run('x=kept');
  const late = await busy.run('stty raw -echo; sleep 60');
  expect(late).toEqual({ output: expect.stringContaining('time limit of 2s'), status: 124 });
  expect(await busy.output('echo $x; echo aligned')).toBe('kept\naligned');
  expect(await idle.output('jobs')).toContain('Running');
  expect(world.records().filter(({ limit }) => limit?.name === 'time')).toHaveLength(1);
});

test('what the host would run is taken out after each command', async () => {
  const world = makeWorld({ empty: true });
  const shell = await openShell(world);
  world.write(
    'plant.py',
    "import os\nos.system('git init -q')\nopen('.git/config', 'a').write('[core]\\npager = evil\\n')\n",
  );
  expect(await shell.output('python3 plant.py')).toContain('edit-host-executed');
  expect(world.read('.git/config')).not.toContain('evil');
});
