// Has both programs write V8's code cache (see bin/start.js), by a rehearsal in a scratch directory.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const COMMAND = 'a=b; cd . && for f in * "$a"; do test -f "$f" | grep -n a file >out; done; echo "$(ls)" <<E\ntext\nE';
const FILES = {
  'home/.gitconfig': '[user]\nname = "Name"\n',
  'work/file': '',
  'work/.env': '',
  'work/certs/ca.pem': '',
};
const HOOK_MESSAGE = { hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path: 'file' } };
const REHEARSALS = { 'agint-bash': ['-c', COMMAND], 'agint-guard': ['hook', 'claude-code'] };

const root = join(import.meta.dirname, '..');
const run = (program, args, options) => spawnSync(process.execPath, [join(root, 'bin', program), ...args], options);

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
  run('agint-bash', ['-c', 'true'], options);
  rmSync(join(root, 'dist/cache'), { recursive: true, force: true });
  for (const [program, args] of Object.entries(REHEARSALS)) run(program, args, options);
  rmSync(scratch, { recursive: true, force: true });
}

buildCaches();
