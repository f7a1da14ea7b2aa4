// How TypeScript and the data in rules/ become CommonJS bundles. Shared by the build, the tests and the benchmarks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { parse } from 'yaml';

export const root = join(import.meta.dirname, '..');

// Every command needs these, and finding them in node_modules costs more than running them.
// proxy-chain is an ES module, which a bundle could not load on early versions of Node 20.
const INLINED_PACKAGES = ['unbash', 'picomatch', 'picocolors', 'shell-quote', 'proxy-chain'];

export function yamlAsModule(text) {
  return `export default JSON.parse(${JSON.stringify(JSON.stringify(parse(text, { merge: true })))});`;
}

const yamlData = {
  name: 'yaml-data',
  setup(bundler) {
    bundler.onLoad({ filter: /\.yaml$/ }, ({ path }) => ({ contents: yamlAsModule(readFileSync(path, 'utf8')) }));
  },
};

/** Writes each entry point to dist/FOLDER/NAME.cjs: as deep as src/base, so the package root is found the same way. */
export function bundle(entryPoints, folder) {
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const packages = Object.keys({ ...dependencies, ...optionalDependencies });
  return build({
    entryPoints,
    absWorkingDir: root,
    outdir: join(root, 'dist', folder),
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    external: packages.filter((name) => !INLINED_PACKAGES.includes(name)),
    define: { 'import.meta.dirname': '__dirname' },
    supported: { 'dynamic-import': false }, // code from V8's cache cannot call import()
    minifyWhitespace: true,
    lineLimit: 200,
    plugins: [yamlData],
    logLevel: 'warning',
  });
}
