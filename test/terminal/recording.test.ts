import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { appendRecord } from '../../src/log/append.js';
import { recordingFile } from '../../src/shell/terminal/recording.js';
import { agintBash, agintGuard, makeWorld } from '../support/world.js';
import { openShell, openTerminal } from './support.js';

const FORMAT_2 = readFileSync(join(import.meta.dirname, '../fixtures/terminal/format-2.cast'), 'utf8');

function withRecording(content) {
  const world = makeWorld({ empty: true });
  const { id } = appendRecord(world.stateDir, { type: 'recording-started', session: null });
  world.write(recordingFile(world.stateDir, id), content);
  return world;
}

test('a recording holds the output with its timing, and the log holds its hash', async () => {
  const world = makeWorld({ empty: true });
  const shell = await openShell(world, { env: { AGINT_RECORD: '1' } });
  await shell.run('echo fir$()st; sleep 0.3; echo sec$()ond é');
  await shell.press('read -sp "password? " x\r', /^password\?/m);
  await shell.finish('unseen\r');
  shell.resize(90, 20);
  await shell.run('until [ "$(stty size)" = "20 90" ]; do :; done');
  shell.type('exit\r');
  await shell.exited;

  const { of: id, sha256 } = world.records().at(-1);
  const exported = world.guard(['replay', '--play', id.slice(0, 6), '--export', '-']).stdout;
  expect(createHash('sha256').update(exported).digest('hex')).toBe(sha256);
  const [header, ...events] = exported
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const timeOf = (text) => events.find(([, , data]) => data.includes(text))[0];
  expect(header).toMatchObject({ version: 2, width: 200, height: 40 });
  expect(timeOf('second é')).toBeGreaterThanOrEqual(0.3);
  expect(events).toContainEqual([expect.any(Number), 'r', '90x20']);
  expect(exported).not.toContain('unseen');
  expect(world.guard(['replay', '--play', '--speed', '1000']).stdout).toContain('first\r\nsecond é\r\n');
  expect(world.guard(['replay', '--export', 'copy.cast']).status).toBe(0);
  expect(world.read('copy.cast')).toBe(exported);
  expect(world.guard(['replay', '--export', 'copy.cast']).stderr).toContain('copy.cast already exists');
  expect(world.guard(['replay', '--play', world.records().at(-1).id, '--export', '-']).stdout).toBe(exported);
  expect(world.guard(['log', 'verify']).status).toBe(0);

  appendFileSync(recordingFile(world.stateDir, id), '[9,"o","forged"]\n');
  expect(world.guard(['replay', '--play'])).toMatchObject({ status: 1, stdout: '' });
});

test('nothing is recorded unless asked for, and only a terminal can be', async () => {
  const world = makeWorld({ empty: true });
  await (await openShell(world)).run('true');
  expect(existsSync(join(world.stateDir, 'recordings'))).toBe(false);
  expect(world.guard(['replay', '--play'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('AGINT_RECORD'),
  });
  expect(world.host(agintBash, ['-i'], { input: 'true', env: { AGINT_RECORD: '1' } }).status).toBe(125);
});

test('the recording of a killed shell plays with a warning, and sends the terminal no title or clipboard', () => {
  const { stdout, stderr, status } = withRecording(FORMAT_2).guard(['replay', '--play', '--speed', '1000']);
  expect({ stdout, status }).toEqual({ stdout: '$ \x1b[31mred\x1b[m é\r\nabc\r\n', status: 0 });
  expect(stderr).toContain('no hash');
});

test('keys speed playback up and end it', async () => {
  const world = withRecording('{"version":2}\n[0,"o","one "]\n[1,"o","two "]\n[2,"o","three"]\n');
  const play = () => openTerminal(world, { program: agintGuard, args: ['replay', '--play', '--speed', '0.001'] });
  const [hurried, ended] = [play(), play()];
  await hurried.until(/one/);
  hurried.type('+'.repeat(20));
  await hurried.until(/one two three/);
  await ended.until(/one/);
  ended.type('q');
  expect(await ended.exited).toMatchObject({ exitCode: 0 });
  expect(ended.screen()).not.toContain('two');
  expect(world.guard(['replay', '--play', '--speed', 'fast']).status).toBe(2);
});
