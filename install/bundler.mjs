// How TypeScript and the data in rules/ become CommonJS bundles. Shared by the build, the tests and the benchmarks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { parse } from 'yaml';

export const root = join(import.meta.dirname, '..');

// Every dependency is bundled: after a local install, node_modules is the workspace's, and commands can write there.
// These are large and seldom needed, so each has a file of its own, which is read only then.
export const SEPARATE_PACKAGES = {
  acorn: 'acorn',
  diff: 'diff',
  'fast-xml-parser': 'fast-xml-parser',
  'smol-toml': 'smol-toml',
  ipaddr: 'ipaddr.js',
  mcp: './mcp-sdk.js',
  picomatch: 'picomatch',
  re2js: 're2js',
  'string-width': 'string-width',
  x509: './credentials/x509.js',
  yaml: 'yaml',
  zod: 'zod',
};

export function yamlAsModule(text) {
  return `export default JSON.parse(${JSON.stringify(JSON.stringify(parse(text, { merge: true })))});`;
}

const yamlData = {
  name: 'yaml-data',
  setup(bundler) {
    bundler.onLoad({ filter: /\.yaml$/ }, ({ path }) => ({ contents: yamlAsModule(readFileSync(path, 'utf8')) }));
  },
};

const separatePackages = {
  name: 'separate-packages',
  setup(bundler) {
    for (const [name, specifier] of Object.entries(SEPARATE_PACKAGES)) {
      // zod/v4 is another name for zod.
      bundler.onResolve({ filter: new RegExp(`^${specifier}(/v4)?$`) }, ({ kind }) =>
        kind === 'entry-point' ? undefined : { path: `../bundle/${name}.cjs`, external: true },
      );
    }
  },
};

// Messages are in English, and the other languages are half of zod.
const withoutLocales = {
  name: 'without-locales',
  setup(bundler) {
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {};' }));
  },
};

/** Writes each entry point to dist/FOLDER/NAME.cjs: as deep as src/base, so the package root is found the same way. */
export function bundle(entryPoints, folder, options = {}) {
  return build({
    entryPoints,
    absWorkingDir: root,
    outdir: join(root, 'dist', folder),
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    target: 'node20',
    format: 'cjs',
    mainFields: ['module', 'main'],
    define: { 'import.meta.dirname': '__dirname' },
    supported: { 'dynamic-import': false }, // code from V8's cache cannot call import()
    minify: !process.env.AGINT_DEBUG_BUILD, // set it for names in stack traces and profiles
    lineLimit: 200,
    plugins: [yamlData, separatePackages, withoutLocales],
    logLevel: 'warning',
    metafile: true,
    ...options,
  });
}
