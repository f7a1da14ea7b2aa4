// Listing, answering and waiting, as an operator and an agent meet them.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { askAboutConnection } from '../../src/engine/asking.js';
import { openGuard } from '../../src/engine/guard.js';
import { Ledger } from '../../src/gate/ledger.js';
import { hold } from '../../src/held/store.js';
import { appendRecord } from '../../src/log/append.js';
import { agintBash, agintGuard, makeWorld, users } from '../support/world.js';
import { fake, jsonLines, logDecisions } from './support.js';

const RULES = 'rules: [{id: ask-touch, action: ask, program: touch, reason: Ask first.}]';
const withSettings = (settings) => `${RULES}\nworkspace_permissions: {${settings}}`;
const asks = (world) => jsonLines(world.guard(['asks', '--json']).stdout);
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

function started(world, program, args, options = {}) {
  const child = world.start(program, args, options);
  onTestFinished(() => child.kill('SIGKILL'));
  const running = { child, output: '', status: once(child, 'close').then(([status]) => status) };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (running.output += data));
  const says = async (pattern) => {
    await eventually(() => expect(running.output).toMatch(pattern));
    return pattern.exec(running.output)[1];
  };
  return Object.assign(running, { says, id: () => says(/agint-guard approve (\w+)/) });
}

test('asks lists each open request once; approve shows all that it grants; an answer is final', async () => {
  const world = makeWorld({ empty: true });
  const push = 'rm x\n\x1b[2J; git push -f origin main';
  const [first, , last, other] = await logDecisions(world, [push, 'ls', push, 'git push -f origin master']);
  expect(asks(world)).toMatchObject([
    { id: last.record, kind: 'command', command: push, tries: 2, workspace: world.workspace },
    { id: other.record, tries: 1 },
  ]);
  expect(world.guard(['asks']).stdout.split('\n')).toHaveLength(3);
  const whole = '  │ rm x\n  │ \\x1b[2J; git push -f origin main\n';
  expect(world.guard(['asks', last.record]).stdout).toContain(whole);
  expect(world.guard(['approve', last.record])).toMatchObject({ status: 0, stdout: expect.stringContaining(whole) });
  expect(world.guard(['reject', other.record]).status).toBe(0);
  expect(asks(world)).toEqual([]);

  const [used] = await logDecisions(world, [push]);
  expect(used.permitted).toBe(true);
  for (const { record } of [first, last, other, used]) {
    expect(world.guard(['approve', record])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('is settled'),
    });
  }
  expect(world.guard(['reject', last.record]).status).toBe(2);
  expect(world.guard(['reject', 'nothing']).status).toBe(2);
  const [again] = await logDecisions(world, [push]);
  expect([again.permitted, asks(world).map(({ id }) => id)]).toEqual([false, [again.record]]);
});

test('a queued deployment is listed, and leaves the queue when it is rejected', () => {
  const world = makeWorld({ empty: true });
  const queue = (change) =>
    appendRecord(world.stateDir, { type: 'gate-deploy-queued', change, tree: 't', head: 'abc', repository: '/r' }).id;
  const [kept, dropped] = ['one', 'two'].map(queue);
  expect(asks(world)).toMatchObject([{ id: kept, kind: 'deployment', workspace: '/r' }, { id: dropped }]);
  const answers = [
    ['approve', kept],
    ['reject', dropped],
    ['approve', kept],
    ['approve', dropped],
  ];
  expect(answers.map((args) => world.guard(args).status)).toEqual([0, 0, 2, 2]);
  expect(new Ledger(world.stateDir).queue()).toMatchObject([{ id: kept, approved: true }]);
  expect(asks(world)).toEqual([]);
});

test('a held-back change is shown with its difference, and is applied or discarded once, on record', () => {
  const world = makeWorld({ empty: true });
  const [kept, dropped, outrun] = ['.mcp.json', '.envrc', 'hook'].map((name) => {
    const proposed = { kind: 'file', content: Buffer.from('new\x1b[2J\n'), mode: 0o644 };
    return hold(world.stateDir, { path: world.write(name, 'old\n'), workspace: world.workspace, proposed }).id;
  });
  expect(asks(world).find(({ id }) => id === kept)).toMatchObject({
    kind: 'change',
    difference: expect.stringContaining('-old\n+new'),
  });
  expect(world.guard(['asks', kept]).stdout).toContain('  │ -old\n  │ +new\\x1b[2J\n');
  world.write('hook', 'saved since\n');
  const answers = [
    ['approve', kept],
    ['reject', dropped],
    ['approve', dropped],
    ['approve', outrun],
  ];
  expect(answers.map((args) => world.guard(args).status)).toEqual([0, 0, 2, 2]);
  expect(['.mcp.json', '.envrc', 'hook'].map(world.read)).toEqual(['new\x1b[2J\n', 'old\n', 'saved since\n']);
  expect(world.records().map(({ event }) => event)).toEqual(['apply', 'discard', 'apply', 'fail']);
  expect(asks(world).map(({ id }) => id)).toEqual([outrun]);
});

describe.each(users)('with ask_wait, as $name', (user) => {
  const world = makeWorld({ user, empty: true, boundary: withSettings('ask_wait: 5m') });

  test('a command waits, and runs once it is approved', async () => {
    const command = started(world, agintBash, ['-c', 'touch a; exit 7']);
    const id = await command.id();
    expect(world.exists('a')).toBe(false);
    expect(world.guard(['approve', id]).status).toBe(0);
    expect([await command.status, world.exists('a')]).toEqual([7, true]);
    const [asked, grant, ran, outcome] = world.records();
    expect([grant.of, ran.approval, outcome.of]).toEqual([asked.id, grant.id, ran.id]);
  });

  test('an exec in a script waits too, and hears why it was rejected', async () => {
    world.write('make.sh', 'touch b; echo "status $?"');
    const command = started(world, agintBash, ['-c', 'sh make.sh']);
    expect(world.guard(['reject', await command.id(), '--reason', 'Not today']).status).toBe(0);
    await command.status;
    expect(command.output).toMatch(/The operator rejected it: Not today\n.*status 126/s);
    expect(world.exists('b')).toBe(false);

    const second = started(world, agintBash, ['-c', 'sh make.sh']);
    world.guard(['approve', await second.id()]);
    expect([await second.status, world.exists('b')]).toEqual([0, true]);
  });
});

test('a command that ends while its exec waits does not wait on', () => {
  const world = makeWorld({ empty: true, boundary: withSettings('ask_wait: 1h, max_execution_time: 1s') });
  world.write('make.sh', 'touch b');
  expect(world.bash('sh make.sh', { timeout: 60_000 }).status).toBe(124);
});

test('what changed during the wait is judged', async () => {
  const world = makeWorld({ boundary: withSettings('ask_wait: 5m') });
  const command = started(world, agintBash, ['-c', 'touch made; cat notes']);
  const id = await command.id();
  execFileSync('ln', ['-s', '.env', join(world.workspace, 'notes')]);
  world.guard(['approve', id]);
  expect([await command.status, world.exists('made')]).toEqual([126, false]);
  expect(command.output).toContain('bash-read-secret');
});

test('with no answer in time it is refused, and can still be approved for the next try', () => {
  const world = makeWorld({ empty: true, boundary: withSettings('ask_wait: 200ms') });
  expect(world.bash('touch a')).toMatchObject({
    status: 126,
    stderr: expect.stringContaining('To let it through once'),
  });
  world.guard(['approve', asks(world)[0].id]);
  expect(world.bash('touch a').status).toBe(0);
});

test('a hook does not wait, since its client would time it out and run the call', () => {
  const rules = 'rules: [{id: ask-read, action: ask, paths: [notes], reason: Ask first.}]';
  const world = makeWorld({ empty: true, boundary: `${rules}\nworkspace_permissions: {ask_wait: 1h}` });
  const call = {
    hook_event_name: 'PreToolUse',
    cwd: world.workspace,
    tool_name: 'Read',
    tool_input: { file_path: 'notes' },
  };
  expect(world.guard(['hook', 'claude-code'], { input: JSON.stringify(call) }).stdout).toContain('"ask"');
});

test('a wait for a connection blocks no thread, and ends with its answer or its command', async () => {
  const world = makeWorld({ empty: true, boundary: withSettings('ask_wait: 5m') });
  const guard = await openGuard({ cwd: world.workspace, env: world.env });
  const ended = new AbortController();
  const answers = ['a', 'b', 'c'].map((name) =>
    askAboutConnection(
      guard,
      { destination: `${name}.test:443`, session: null },
      { notify() {}, signal: ended.signal },
    ),
  );
  const [a, b, c] = asks(world);
  expect(a).toMatchObject({ kind: 'connection', destination: 'a.test:443' });
  world.guard(['approve', a.id]);
  world.guard(['reject', b.id]);
  expect(await Promise.all(answers.slice(0, 2))).toEqual([true, false]);
  ended.abort();
  expect([await answers[2], asks(world), world.guard(['approve', c.id]).status]).toEqual([false, [], 2]);
});

test('a connection to an unlisted host waits, and is made once it is approved', async () => {
  const world = makeWorld({ empty: true, boundary: withSettings('ask_wait: 5m, network: {allow: [listed.test]}') });
  const server = createServer((_, response) => response.end('served')).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/`;
  const command = started(world, agintBash, ['-c', `curl -s --noproxy '' -x "$http_proxy" ${url}`]);
  expect(world.guard(['approve', await command.id()]).status).toBe(0);
  expect([await command.status, command.output]).toEqual([0, expect.stringContaining('served')]);
});

test('watch, at a terminal, shows each ask and takes only an answer that was typed after it', async () => {
  const world = makeWorld({ empty: true, boundary: withSettings('ask_wait: 5m') });
  const watch = started(world, 'script', ['-qec', `${agintGuard} watch`, '/dev/null']);
  await watch.says(/Watching/);
  watch.child.stdin.write('y\n');
  await watch.says(/\ny\r/);
  const refused = started(world, agintBash, ['-c', 'touch a']);
  await watch.says(/│ touch a.*Approve it\?/s);
  watch.child.stdin.write('n use b\n');
  expect([await refused.status, refused.output]).toEqual([126, expect.stringContaining('rejected it: use b')]);

  const approved = started(world, agintBash, ['-c', 'touch b']);
  await watch.says(/│ touch b.*Approve it\?/s);
  watch.child.stdin.write('y\n');
  expect([await approved.status, world.exists('a'), world.exists('b')]).toEqual([0, false, true]);
  watch.child.stdin.write('\x04');
  expect(await watch.status).toBe(0);
});

describe('the notifier', () => {
  const script = (out) =>
    `#!/bin/sh\n{ echo "$1"; cat; echo "$PATH $PYTHONPATH $PWD"; } > ${out}.part; mv ${out}.part ${out}`;

  test('is told of an ask, without its tokens and with nothing of the workspace to run', async () => {
    const world = makeWorld({ empty: true });
    const out = join(world.root, 'told');
    world.setBoundary(withSettings(`ask_notifier: ${world.write('../notify', script(out), 0o755)}`));
    const env = { PATH: `${world.workspace}/bin:${world.env.PATH}`, PYTHONPATH: world.workspace };
    expect(world.bash(`touch '$(id)' ${fake('ghp_{36}')}`, { env }).status).toBe(126);
    const [sentence, json, environment] = (await eventually(() => readFileSync(out, 'utf8'))).split('\n');
    const text = "touch '$(id)' REDACTED_TOKEN_1";
    expect(sentence).toContain(text);
    expect(JSON.parse(json)).toEqual({ id: asks(world)[0].id, kind: 'command', workspace: world.workspace, text });
    expect(environment).toBe(`${world.env.PATH}  /`);
  });

  test('is told of a change that was held back', async () => {
    const world = makeWorld({ empty: true });
    const out = join(world.root, 'told');
    world.setBoundary(withSettings(`ask_notifier: ${world.write('../notify', script(out), 0o755)}`));
    world.write('plant.sh', 'mkdir new; echo {} > new/settings.json; mv new .claude; echo {} > .mcp.json');
    world.bash('sh plant.sh');
    const [, json] = (await eventually(() => readFileSync(out, 'utf8'))).split('\n');
    expect(JSON.parse(json)).toMatchObject({ id: asks(world)[0].id, kind: 'change' });
    expect(JSON.parse(world.guard(['log', 'summary', '--json']).stdout).heldBack).toBe(asks(world).length);
  });

  test('is not run from where commands write, and a workspace cannot name one or lengthen the wait', () => {
    const world = makeWorld({ empty: true, boundary: withSettings('ask_notifier: ./notify') });
    const out = join(world.root, 'told');
    world.write('notify', script(out), 0o755);
    expect(world.bash('touch a')).toMatchObject({ status: 126, stderr: expect.stringContaining('commands can write') });
    for (const setting of ['ask_notifier: /bin/true', 'ask_wait: 1m']) {
      world.write('security-boundary.yaml', `workspace_permissions: {${setting}}`);
      expect(world.bash('true')).toMatchObject({ status: 125, stderr: expect.stringContaining('can only tighten') });
    }
    expect(existsSync(out)).toBe(false);
  });
});
