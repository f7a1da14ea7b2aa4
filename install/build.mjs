// Bundles the library and each program, that is each src/**/NAME.main.ts, into dist/bundle/NAME.cjs.
import { readdirSync, rmSync } from 'node:fs';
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
await bundle({ 'agint-bash': shell, 'agint-guard': guard }, 'bundle', asFunction);
await bundle({ index: 'src/index.ts', ...others }, 'bundle');
const packages = { ...SEPARATE_PACKAGES, mcp: 'src/frontends/mcp-sdk.ts', x509: 'src/network/credentials/x509.ts' };
await bundle(packages, 'bundle', { keepNames: true }); // some tell their errors apart by class name
