// Usage: npm run bench -- [NAME…] [--corpus DIRECTORY]. Runs bench/NAME.bench.ts, or all of them, one at a time.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { bundle, root } from '../install/bundler.mjs';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { corpus: { type: 'string' } } });
const all = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.bench.ts'))
  .map((file) => file.replace('.bench.ts', ''));
const names = positionals.length > 0 ? positionals : all;

// With extra certificates set, Node reads them at every start and takes twice as long.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;

await bundle(Object.fromEntries(names.map((name) => [name, `bench/${name}.bench.ts`])), 'bench');
console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
for (const name of names) {
  console.log(`\n## ${name}`);
  const file = join(root, 'dist/bench', `${name}.cjs`);
  const { status } = spawnSync(process.execPath, [file, ...(values.corpus ? [values.corpus] : [])], {
    stdio: 'inherit',
    env,
  });
  if (status !== 0) process.exitCode = 1;
}
