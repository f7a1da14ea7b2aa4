// Compiles src/native into dist/native. Only running commands needs it, and only Linux can run them.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const sources = join(root, 'src', 'native');
const output = join(root, 'dist', 'native');
const compiler = process.env.CC || 'cc';

const FLAGS = ['-O2', '-Wall', '-D_GNU_SOURCE', '-fstack-protector-strong', '-fvisibility=hidden', '-s'];
const LIBRARY = ['-shared', '-fPIC'];
// For a library that every program loads: as few mappings and relocations as can be.
const QUICK_TO_LOAD = ['-nostartfiles', '-Wl,-z,noseparate-code,-z,norelro,-z,lazy,-Bsymbolic-functions'];

// Each output's sources, and the flags to try in turn. A static launcher starts faster, but needs a static C library.
const TARGETS = {
  'addon.node': { from: 'addon/', attempts: [[...LIBRARY, '-pthread']] },
  'agint-launcher': { from: 'launcher/', attempts: [['-static'], []] },
  'agint-client': { from: 'client/', attempts: [['-static'], []] },
  'judged-script.so': { from: 'judged-script', attempts: [LIBRARY] },
  'judged-input.so': { from: 'judged-input', attempts: [LIBRARY] },
  'preload.so': { from: 'preload/', attempts: [[...LIBRARY, ...QUICK_TO_LOAD, '-Wl,--no-as-needed', '-ldl']] },
};

function fail(problem) {
  console.error(`agint-bash: ${problem}
  Install a C compiler and the C library's headers (Debian, Ubuntu: apt-get install gcc libc6-dev;
  Fedora: dnf install gcc), then run: node ${join(root, 'install', 'build-native.mjs')}`);
  process.exit(1);
}

function compile(name, files, attempts) {
  const draft = join(output, `${name}.${process.pid}`);
  let result;
  for (const flags of attempts) {
    result = spawnSync(compiler, [...FLAGS, ...flags, '-o', draft, ...files], { cwd: sources, encoding: 'utf8' });
    if (result.status === 0) break;
  }
  process.stderr.write(result.stderr ?? '');
  if (result.status === 0) return renameSync(draft, join(output, name)); // running commands keep the old file
  rmSync(draft, { force: true });
  fail(result.error ? `there is no C compiler named ${compiler}` : `${name} did not compile`);
}

function checksumLine(name) {
  const bytes = readFileSync(join(output, name));
  return `${createHash('sha256').update(bytes).digest('hex')} ${name}`;
}

function build() {
  const files = readdirSync(sources, { recursive: true })
    .filter((file) => /\.[ch]$/.test(file))
    .sort();
  const hash = createHash('sha256')
    .update(process.arch)
    .update(readFileSync(import.meta.filename));
  for (const file of files) hash.update(readFileSync(join(sources, file)));
  const ofSources = hash.digest('hex');
  // With the outputs' own hashes, so that a damaged one is built again. src/sandbox/preload.ts reads them too.
  const fingerprint = () => [ofSources, ...Object.keys(TARGETS).map(checksumLine)].join('\n');
  const stamp = join(output, 'fingerprint');
  const complete = [...Object.keys(TARGETS), 'fingerprint'].every((name) => existsSync(join(output, name)));
  if (complete && readFileSync(stamp, 'utf8') === fingerprint()) return;

  mkdirSync(output, { recursive: true });
  for (const [name, { from, attempts }] of Object.entries(TARGETS)) {
    const own = files.filter((file) => file.startsWith(from) && file.endsWith('.c'));
    compile(name, own, attempts);
  }
  writeFileSync(stamp, fingerprint());
}

if (process.platform === 'linux') build();
