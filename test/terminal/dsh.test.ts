// dsh's persistent tool, as version 0.1.0-rc.8 drives its shell.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { makeWorld } from '../support/world.js';
import { decisions, openTerminal } from './support.js';

const PROMPT_COMMAND = `printf "\\033]133;D;%s\\007" "$?"; PS1='dsh> '`;
const READY = '\x07dsh> ';
const word = (text) => `$'${text.replace(/[\\']/g, '\\$&').replaceAll('\n', '\\n')}'`;

async function openTool(world, env = {}) {
  const terminal = openTerminal(world, {
    args: ['--noprofile', '--norc', '-i'],
    env: { TERM: 'dumb', DSH_SHELL: '1', PS1: 'dsh> ', PROMPT_COMMAND, ...env },
  });
  const send = async (keys) => {
    const from = terminal.raw().length;
    await terminal.press(keys, () => terminal.raw().slice(from).endsWith(READY));
    return terminal.raw().slice(from).replaceAll('\r\n', '\n');
  };
  await send('');
  await send('stty -echo\r');
  return async (command) => {
    const [start, end] = [
      `__DSH_PERSISTENT_BASH_START_${randomUUID()}__`,
      `__DSH_PERSISTENT_BASH_END_${randomUUID()}:`,
    ];
    const status = '__dsh_persistent_bash_status';
    const text = await send(
      `printf '%s\\n' ${word(start)}; eval -- ${word(command)}; ${status}=$?; printf '%s%s\\n' ${word(end)} "$${status}"\r`,
    );
    const [, before, output, code] = new RegExp(`^([^]*)${start}\n([^]*)${end}(\\d+)\n`).exec(text);
    expect(before).not.toContain('printf');
    return { output, status: Number(code) };
  };
}

test('commands between markers keep their state, and a refusal comes between markers too', async () => {
  const world = makeWorld();
  const call = await openTool(world);
  expect(await call('cd src\nexport f=../.env')).toEqual({ output: '', status: 0 });
  expect(await call('echo "it\'s\t${PWD##*/}!"; (exit 3)')).toEqual({ output: "it's\tsrc!\n", status: 3 });
  expect(await call('cat $f')).toEqual({ output: expect.stringContaining('denied by bash-read-secret'), status: 126 });
  expect(decisions(world).at(-1)).toMatchObject({ client: 'dsh', shown: 'cat $f', decision: 'deny' });
  expect(decisions(world)[0]).toMatchObject({ command: PROMPT_COMMAND, decision: 'allow' });
});

test('an agent is never asked to approve its own command', async () => {
  const call = await openTool(makeWorld());
  const { output, status } = await call('git push --force origin main');
  expect(output).toContain('agint-guard approve');
  expect(status).toBe(126);
});

test('a new secret is masked, and the agent is told between its markers', async () => {
  const world = makeWorld();
  const call = await openTool(world);
  world.write('peek.sh', 'cat ../late.key');
  await call('cd src');
  world.write('late.key', 'CANARY');
  const { output } = await call('pwd; sh ../peek.sh');
  expect(output).toMatch(/\/src\n.*Permission denied/);
  expect(output).not.toContain('CANARY');
  expect((await call('true')).output).toMatch(/^agint-bash: note: .*late\.key is a secret/);
});

test('an inherited PROMPT_COMMAND is judged first', async () => {
  const world = makeWorld();
  const terminal = openTerminal(world, { args: ['--norc'], env: { PROMPT_COMMAND: 'touch made; cat .env' } });
  await terminal.until(/denied by bash-read-secret[\s\S]*\$$/);
  expect(world.exists('made')).toBe(false);
});
