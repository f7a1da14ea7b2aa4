// Writes V8's code cache for both programs. V8 compiles a function at its first call, so each cache is taken
// after a rehearsal in a scratch directory. Without a cache the programs work the same, only slower.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import starter from '../bin/start.js';

const COMMAND = 'a=b; cd . && for f in * "$a"; do test -f "$f" | grep -n a file >out; done; echo "$(ls)" <<E\ntext\nE';
const FILES = {
  'home/.gitconfig': '[user]\nname = "Name"\n',
  'work/file': '',
  'work/.env': '',
  'work/certs/ca.pem': '',
};
const HOOK_MESSAGE = { hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path: 'file' } };
const REHEARSALS = { 'agint-bash': ['-c', COMMAND], 'agint-guard': ['hook', 'claude-code'] };

function rehearse(program) {
  process.argv = [process.execPath, program, ...REHEARSALS[program]];
  const script = starter.start(program);
  process.on('exit', () => {
    const cache = starter.cacheOf(program);
    mkdirSync(dirname(cache), { recursive: true });
    writeFileSync(`${cache}.new`, script.createCachedData());
    renameSync(`${cache}.new`, cache);
  });
}

function buildCaches() {
  const scratch = mkdtempSync(join(tmpdir(), 'agint-rehearsal-'));
  const cwd = join(scratch, 'work');
  for (const [name, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(scratch, name)), { recursive: true });
    writeFileSync(join(scratch, name), content);
  }
  const env = { PATH: process.env.PATH, HOME: join(scratch, 'home') };
  const options = { cwd, env, input: JSON.stringify({ ...HOOK_MESSAGE, cwd }), timeout: 60_000 };
  spawnSync('sh', ['-c', 'git init && git add file'], options);
  // What only a workspace's first command does should stay out of the cache.
  spawnSync(process.execPath, [join(import.meta.dirname, '../bin/agint-bash'), '-c', 'true'], options);
  for (const program of Object.keys(REHEARSALS)) spawnSync(process.execPath, [import.meta.filename, program], options);
  rmSync(scratch, { recursive: true, force: true });
}

if (process.argv[2]) rehearse(process.argv[2]);
else buildCaches();
