import { once } from 'node:events';
import { Client as CurrentClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as CurrentTransport } from '@modelcontextprotocol/client/stdio';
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

it('speaks revision 2026-07-28 as well', async () => {
  const world = makeWorld({ empty: true });
  const versionNegotiation = { mode: { pin: '2026-07-28' } };
  const client = new CurrentClient({ name: 'test', version: '1' }, { versionNegotiation });
  await client.connect(
    new CurrentTransport({ command: agintGuard, args: ['mcp'], env: world.env, cwd: world.workspace }),
  );
  onTestFinished(() => client.close());
  expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['bash', 'check']);
  const run = async (command) => (await client.callTool({ name: 'bash', arguments: { command } })).structuredContent;
  expect(await run('echo $AGINT_PROFILE')).toMatchObject({ exit_code: 0, stdout: 'workspace\n' });
  expect(await run('cat .env')).toMatchObject({ exit_code: 126, decision: 'deny' });
});

const request = (id, command) =>
  `${JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name: 'bash', arguments: { command } } })}\n`;

it('ends its commands on SIGTERM, and logs how each ended', async () => {
  const world = makeWorld({ empty: true });
  const server = world.start(agintGuard, ['mcp']);
  server.stdin.write(request(1, 'touch first; sleep 600') + request(2, 'trap "" TERM; touch second; sleep 600'));
  await vi.waitUntil(() => world.exists('first') && world.exists('second'), PATIENTLY);
  server.kill('SIGTERM');
  expect(await once(server, 'exit')).toEqual([143, null]);
  const outcomes = world.records().filter(({ type }) => type === 'outcome');
  expect(outcomes.map(({ signal }) => signal)).toEqual(['SIGTERM', 'SIGKILL']);
});

it('refuses a line past its limit, and input without end', () => {
  const world = makeWorld({ empty: true });
  const refusal = { status: 2, stderr: expect.stringContaining('limit of 10 MiB') };
  expect(world.guard(['mcp'], { input: request(1, `touch made # ${'x'.repeat(40e6)}`) })).toMatchObject(refusal);
  expect(world.host('sh', ['-c', '"$0" mcp < /dev/zero', agintGuard])).toMatchObject(refusal);
  expect(world.exists('made')).toBe(false);
});
