import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Keyboard } from '../../src/shell/terminal/keyboard.js';
import { makeWorld } from '../support/world.js';
import { decisions, LEFT, openShell, paste, UP } from './support.js';

const commands = (world) => decisions(world).map(({ command }) => command);

test('the usual keys edit the line', async () => {
  const shell = await openShell(makeWorld({ empty: true }), { cols: 40 });
  expect(await shell.output(`cho 日本 ac${LEFT}b\x01e\x05 a/b/c\x17d\x1a`)).toBe('日本 abc d');
  expect(await shell.output('wrong\x15echo \x1b.x\x7f')).toBe('d');
  expect(await shell.finish('echo never\x03')).toEqual({ output: '', status: 130 });
  const long = 'x'.repeat(100);
  await shell.press(`cho ${long}\x01e`, new RegExp(`^[^\\n]*\\$ echo ${long}$`));
});

test('history is recalled and searched, lasts between shells, and keeps no token', async () => {
  const world = makeWorld({ empty: true });
  const first = await openShell(world);
  const token = `ghp_${'a1B2'.repeat(9)}`;
  for (const command of ['echo apple one', 'echo pear', 'echo apple two', ' echo private', `: ${token}`]) {
    await first.run(command);
  }
  const shell = await openShell(world);
  expect(await shell.output(UP + UP)).toBe('pear');
  await shell.press('\x12apple', /reverse-i-search\)`apple': echo apple two$/);
  expect(await shell.output('\x12\x05!')).toBe('apple one!');
  await shell.press('echo mine\x12ghp_', /failed reverse-i-search/);
  expect(await shell.output('\x07')).toBe('mine');
  await shell.press('\x12private', /failed reverse-i-search/);
});

test('loops, quotes and here-documents continue, and are judged whole', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  const whole = ['for i in 1 2\ndo echo "$i\n" \\\nend; done', 'cat <<E |\ncat .env\nE\ntr a-z A-Z'];
  expect(await shell.output(whole[0].replaceAll('\n', '\r'))).toMatch(/^> do.*\n> ".*\n> end; done\n1\n end\n2\n end$/);
  expect(await shell.output(whole[1].replaceAll('\n', '\r'))).toMatch(/\nCAT \.ENV$/);
  expect((await shell.finish('if true\rthen touch made\r\x03')).status).toBe(130);
  expect((await shell.run('if true\rthen touch made; cat .env\rfi')).status).toBe(126);
  expect(commands(world).slice(0, 2)).toEqual(whole);
  expect(world.exists('made')).toBe(false);
});

test('a paste waits for Enter, keeps its tabs, and stops at a refusal', async () => {
  const world = makeWorld();
  const shell = await openShell(world);
  expect(shell.emulator.modes.bracketedPasteMode).toBe(true);
  await shell.press(paste("printf 'a\tb' >out\r\nf=.env\x1b\x08\r\ncat $f\r\ntouch made\r\n"), /touch made$/);
  expect(commands(world)).toEqual([]);
  await shell.press('\r', /bash-read-secret[\s\S]*the rest of the paste \(1 line\) was not run\n.*\[126\] \$$/);
  expect(commands(world)).toEqual(["printf 'a\tb' >out", 'f=.env', 'cat $f']);
  expect([world.read('out'), world.exists('made')]).toEqual(['a\tb', false]);
});

test('many lines sent at once, and a very long one, all arrive in order', async () => {
  const world = makeWorld({ empty: true });
  const shell = await openShell(world, { env: { TERM: 'dumb' } });
  const numbers = Array.from({ length: 100 }, (_, index) => String(index).padStart(60, '0'));
  const long = 'y'.repeat(300_000);
  const lines = ['sleep 0.2', ...numbers.map((number) => `echo ${number} >>out`), `echo ${long} >>out`, 'exit'];
  shell.type(`${lines.join('\r')}\r`);
  await shell.exited;
  expect(world.read('out')).toBe(`${[...numbers, long].join('\n')}\n`);
});

test('Tab completes commands, files and variables', async () => {
  const world = makeWorld();
  world.write("docs/it's a file.txt", 'found\n');
  const shell = await openShell(world);
  await shell.run('my_function() { echo called; }; my_variable=set');
  expect(await shell.output('my_f\t')).toBe('called');
  expect(await shell.output('basenam\ta/b')).toBe('b');
  expect(await shell.output('echo $my_v\t')).toBe('set');
  expect(await shell.output('cat doc\t\t')).toBe('found');
  expect(await shell.output('cat "docs/it\t')).toBe('found');
  expect(await shell.press('cd \t', /src\/[\s\S]*\$ cd$/)).not.toContain('README.md');
});

test('Tab reveals nothing hidden', async () => {
  const world = makeWorld();
  world.write(join(world.home, '.ssh/id_hidden'), 'CANARY');
  world.write('../outside/id_hidden', 'CANARY');
  world.write('secrets/id_hidden', 'CANARY');
  world.write('shown/id_visible', '');
  world.write('shown/\x1b]0;title\x07', '');
  symlinkSync(join(world.home, '.ssh'), join(world.workspace, 'link'));
  const shell = await openShell(world);
  for (const start of ['secrets/', 'link/', `${world.home}/.ssh/`, '../outside/', '/etc/pass', `${world.stateDir}/`]) {
    await shell.press(`cat ${start}\t|`, (screen) => screen.endsWith('|'));
    expect(shell.screen()).toBe(`agint:workspace work [0] $ cat ${start}|`);
    await shell.press('\x15', /\$$/);
  }
  expect(await shell.output('echo .en\t shown/\t')).toBe('.env.example shown/id_visible');
});

test('the prompt shows the profile and status, in colour unless NO_COLOR is set', async () => {
  const world = makeWorld();
  const [coloured, plain] = [await openShell(world), await openShell(world, { env: { NO_COLOR: '1' } })];
  for (const shell of [coloured, plain]) {
    await shell.run('cat .env');
    expect(shell.screen()).toMatch(/agint:workspace work \[126\] \$$/);
    await shell.run(':why');
  }
  expect(coloured.raw()).toContain('\x1b[31m[126]');
  expect(plain.raw()).not.toMatch(/\[[\d;]+m/);
  await plain.press('PS1="(venv) $PS1"\r', /^\(venv\) agint:workspace/m);
});

test('keys are the same however the bytes are split', async () => {
  const keys = ['é', '日', 'a', '\x1b[A', '\x1bOB', '\x1bb', '\x1b[1;5C', '\x03', paste('x\ny')];
  const typed = fc.array(fc.constantFrom(...keys), { minLength: 1 });
  const property = fc.asyncProperty(typed, fc.integer({ min: 1, max: 5 }), async (wanted, size) => {
    const keyboard = new Keyboard();
    const bytes = Buffer.from(`${wanted.join('')}\r`);
    const feeding = (async () => {
      for (let at = 0; at < bytes.length; at += size) await keyboard.press(bytes.subarray(at, at + size));
    })();
    let seen = '';
    for (let key = await keyboard.nextKey(); key.control !== '\r'; key = await keyboard.nextKey()) {
      seen += key.text ?? `<${key.control}>`;
    }
    await feeding;
    expect(seen).toBe(wanted.map((key) => (key.includes('\n') ? 'x\ny' : key < ' ' ? `<${key}>` : key)).join(''));
  });
  await fc.assert(property, { seed: 8, numRuns: 200 });
});
