// Bundles the library and each program, that is each src/**/NAME.main.ts, into dist/bundle/NAME.cjs.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { bundle, root, SEPARATE_PACKAGES } from './bundler.mjs';

const programs = readdirSync(join(root, 'src'), { recursive: true })
  .filter((path) => path.endsWith('.main.ts'))
  .map((path) => [basename(path, '.main.ts'), join('src', path)]);

// V8 compares only the length of the source, so it would take a stale code cache for a good one.
rmSync(join(root, 'dist/cache'), { recursive: true, force: true });
const { 'agint-bash': shell, 'agint-guard': guard, ...others } = Object.fromEntries(programs);
// bin/start.js calls these as functions. Wrapping them there would copy the whole text for every command.
const asFunction = { banner: { js: '(function (require, __dirname) {' }, footer: { js: '})' } };
const packages = { ...SEPARATE_PACKAGES, mcp: 'src/clients/mcp/sdk.ts', x509: 'src/network/credentials/x509.ts' };
const results = [
  await bundle({ 'agint-bash': shell, 'agint-guard': guard }, 'bundle', asFunction),
  await bundle({ index: 'src/index.ts', ...others }, 'bundle'),
  await bundle(packages, 'bundle', { keepNames: true }), // some tell their errors apart by class name
];

// bin/start.js reads them as ASCII, and esbuild leaves other characters in regular expressions as they are.
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
for (const file of results.flatMap(({ metafile }) => Object.keys(metafile.outputs).map((path) => join(root, path)))) {
  writeFileSync(file, readFileSync(file, 'utf8').replace(/[\x80-\uffff]/g, escaped));
}

await bundle({ precompile: 'install/precompile.ts' }, 'steps');
execFileSync(process.execPath, [join(root, 'dist/steps/precompile.cjs')]);

// No dependency is installed, so their licences go with the bundles.
const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
const notices = [...folders].sort().map((folder) => {
  const read = (file) => readFileSync(join(root, folder, file), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = readdirSync(join(root, folder)).filter((file) => /^(?:licen[cs]e|notice)/i.test(file));
  return [`== ${name} ${version} (${license}) ==`, ...texts.map(read)].join('\n\n');
});
writeFileSync(join(root, 'dist/bundle/LICENSES.txt'), notices.join('\n\n'));
