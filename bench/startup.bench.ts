// The cost of one command: ours beside its floors and, where they are on PATH, our peers.
// BENCH_FILES chooses the workspace sizes, such as 0,100000,1000000.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { packageRoot } from '../src/base/package.js';
import { findHostProgram } from '../src/base/programs.js';
import { bareBubblewrap, interleave, scratchDir } from './measure.js';

const library = createRequire(`${packageRoot}/`)('agint-bash');
const agintBash = join(packageRoot, 'bin/agint-bash');
const ROUNDS = 40;
const PEER_ROUNDS = 7;

function makeWorkspace(files: number): string {
  const workspace = join(scratchDir(), 'work');
  execFileSync('git', ['init', '-q', workspace]);
  writeFileSync(join(workspace, '.env'), 'KEY=fake\n');
  for (let index = 0; index < files; index++) {
    const directory = join(workspace, `p${Math.floor(index / 1000)}`, `d${Math.floor(index / 10)}`);
    if (index % 10 === 0) mkdirSync(directory, { recursive: true });
    closeSync(openSync(join(directory, `f${index}.js`), 'w'));
  }
  execFileSync('sync');
  return workspace;
}

async function measure(files: number): Promise<void> {
  const cwd = makeWorkspace(files);
  // Codex will not start with its home under /tmp.
  const home = scratchDir(homedir());
  const env = { PATH: process.env.PATH, HOME: home, AGINT_STATE_DIR: join(scratchDir(), 'state') };
  writeFileSync(
    join(home, '.srt-settings.json'),
    JSON.stringify({
      network: { allowedDomains: [], deniedDomains: [] },
      filesystem: { denyRead: ['**/.env'], allowWrite: ['.'], denyWrite: [] },
    }),
  );

  const timed =
    (argv: string[], input = '') =>
    async () => {
      const child = spawn(argv[0], argv.slice(1), { cwd, env, stdio: [input ? 'pipe' : 'ignore', 'ignore', 'ignore'] });
      child.stdin?.end(input);
      const [status] = await once(child, 'exit');
      if (status !== 0) throw new Error(`${argv.join(' ')} exited ${status}`);
    };
  const bubblewrap = timed([...bareBubblewrap(cwd), 'true']);
  const hookMessage = JSON.stringify({
    hook_event_name: 'PreToolUse',
    cwd,
    tool_name: 'Bash',
    tool_input: { command: 'true' },
  });
  const peers = [
    { name: 'codex sandbox', argv: ['codex', 'sandbox', '-P', ':workspace', '--', 'true'] },
    { name: 'srt', argv: ['srt', '-c', 'true'] },
    { name: 'cc-safety-net (verdict only)', argv: ['cc-safety-net', 'hook', '--claude-code'], input: hookMessage },
  ].filter(({ argv }) => findHostProgram(argv[0], env.PATH, []));

  const start = performance.now();
  await timed([agintBash, '-c', 'true'])();
  const first = performance.now() - start;
  const inProcess = async () => {
    if ((await library.run('true', { cwd, env })).exitCode !== 0)
      throw new Error('the library did not run the command');
  };
  const mcp = new Client({ name: 'benchmark', version: '1' });
  await mcp.connect(
    new StdioClientTransport({ command: join(packageRoot, 'bin/agint-guard'), args: ['mcp'], cwd, env }),
  );
  const overMcp = async () => {
    if ((await mcp.callTool({ name: 'bash', arguments: { command: 'true' } })).isError)
      throw new Error('the MCP server did not run the command');
  };
  await interleave({ inProcess, overMcp }, 20); // warms them up

  const ours = await interleave(
    {
      bash: timed(['bash', '-c', 'true']),
      bubblewrap,
      'node -e 0': timed(['node', '-e', '0']),
      'agint-bash -c true': timed([agintBash, '-c', 'true']),
      library: inProcess,
      MCP: overMcp,
    },
    ROUNDS,
  );
  await mcp.close();
  const theirs = await interleave(
    {
      bubblewrap,
      ...Object.fromEntries(peers.map(({ name, argv, input }) => [name, timed(argv, input)])),
    },
    PEER_ROUNDS,
  );

  console.log(`\n${files.toLocaleString('en')} files in ${(files / 10).toLocaleString('en')} directories`);
  const rows = (times: Record<string, number>) =>
    Object.entries(times).map(([name, ms]) => [name, { ms: round(ms), '× bubblewrap': round(ms / times.bubblewrap) }]);
  console.table(Object.fromEntries([...rows(ours), ...rows(theirs).slice(1)]));
  const ratio = ours['agint-bash -c true'] / (ours['node -e 0'] + ours.bubblewrap);
  console.log(
    `agint-bash is ${round(ratio)} × (node + bubblewrap); its first command took ${round(first)} ms; peak memory ${peakMemory(cwd, env)}`,
  );
}

function peakMemory(cwd: string, env: NodeJS.ProcessEnv): string {
  const { stderr, error } = spawnSync('/usr/bin/time', ['-f', '%M', agintBash, '-c', 'true'], {
    cwd,
    env,
    encoding: 'utf8',
  });
  return error ? 'needs GNU time' : `${Math.round(Number(stderr) / 1024)} MB`;
}

const round = (value: number): number => Number(value.toPrecision(3));

async function main(): Promise<void> {
  for (const files of (process.env.BENCH_FILES ?? '0,100000').split(',')) await measure(Number(files));
}

main();
