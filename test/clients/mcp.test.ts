import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, it, onTestFinished, vi } from 'vitest';
import { agintGuard, makeWorld } from '../support/world.js';
import { decisionsOf } from './shapes.js';

const PATIENTLY = { timeout: 60_000 };

async function connect() {
  const world = makeWorld({ empty: true, boundary: '' });
  world.write('.env', 'TOKEN=fake\n');
  world.write('sub/a.txt', 'hello\n');
  const client = new Client({ name: 'test', version: '1' });
  const args = ['mcp', '--workspace', world.workspace];
  await client.connect(new StdioClientTransport({ command: agintGuard, args, env: world.env, cwd: '/' }));
  onTestFinished(() => client.close());
  const call = (name, input, options?) => client.callTool({ name, arguments: input }, undefined, options);
  const outcomes = () => world.records().filter(({ type }) => type === 'outcome');
  return { world, client, call, outcomes };
}

it('offers bash and check, which agree; only bash runs and logs', async () => {
  const { world, client, call } = await connect();
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['bash', 'check']);
  const denied = { decision: 'deny', rules: [{ id: 'bash-read-secret' }] };
  expect((await call('check', { command: 'cat .env' })).structuredContent).toMatchObject(denied);
  expect((await call('check', { command: 'touch made' })).structuredContent).toEqual({ decision: 'allow', rules: [] });
  expect([world.exists('made'), world.records()]).toEqual([false, []]);

  expect(await call('bash', { command: 'cat .env' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('This file is a secret') }],
    structuredContent: { ...denied, exit_code: 126 },
  });
  // The command's input is not the protocol's.
  const ran = await call('bash', { command: 'cat - a.txt; touch ../made; echo oops >&2; exit 3', workdir: 'sub' });
  expect(ran.structuredContent).toMatchObject({ exit_code: 3, stdout: 'hello\n', stderr: 'oops\n' });
  expect(world.exists('made')).toBe(true);
  expect(decisionsOf(world).map(({ client }) => client)).toEqual(['mcp', 'mcp']);
});

it('says that a workdir is missing', async () => {
  const { call } = await connect();
  expect(await call('bash', { command: 'pwd', workdir: 'nowhere' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('nowhere is not a directory') }],
  });
});

it('answers a call that is followed at once by the end of input', () => {
  const params = { name: 'check', arguments: { command: 'cat .env' } };
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`;
  const { status, stdout } = makeWorld().guard(['mcp'], { input });
  expect([status, JSON.parse(stdout).result.structuredContent.decision]).toEqual([0, 'deny']);
});

it('bounds output and time', async () => {
  const { call } = await connect();
  const { structuredContent } = await call('bash', { command: 'yes | head -c 20000000' });
  expect(structuredContent).toMatchObject({ exit_code: 0, truncated: true });
  expect(structuredContent.stdout.length).toBeLessThan(33_000);
  expect((await call('bash', { command: 'sleep 600', timeout_ms: 50 })).structuredContent.exit_code).toBe(124);
});

it('ends a command that is cancelled, or whose client goes away', async () => {
  const { world, client, call, outcomes } = await connect();
  const cancel = new AbortController();
  const start = (name, options?) => call('bash', { command: `touch ${name}; sleep 600` }, options).catch(() => name);
  const [first, second] = [start('first', { signal: cancel.signal }), start('second')];
  await vi.waitUntil(() => world.exists('first') && world.exists('second'), PATIENTLY);
  cancel.abort();
  await vi.waitUntil(() => outcomes().length === 1, PATIENTLY);
  await client.close();
  await vi.waitUntil(() => outcomes().length === 2, PATIENTLY);
  expect(await Promise.all([first, second])).toEqual(['first', 'second']);
});

it('runs nothing once the boundary is broken, and says why', async () => {
  const { world, call } = await connect();
  world.setBoundary('unknown_key: 1');
  expect(await call('bash', { command: 'touch made' })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('unknown_key') }],
  });
  expect(world.exists('made')).toBe(false);
});
