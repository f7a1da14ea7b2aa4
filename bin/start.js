// Starts a bundle from V8's code cache, which spares every command the parsing and compiling.
// A cache serves one version of Node. The first run that needs it writes it; in a checkout, install/build-cache.mjs does.
const { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } = require('node:fs');
const { basename, dirname } = require('node:path');
const { Script } = require('node:vm');

const root = dirname(__dirname);
const directory = `${root}/dist/bundle`;
/** By the cache that each lacks. */
const uncached = new Map();
const packages = new Map();

function saveCache(script, cache) {
  const draft = `${cache}.${process.pid}`;
  try {
    // Root must leave no file of its own in a user's installation.
    if (statSync(directory).uid !== process.geteuid?.()) return;
    mkdirSync(dirname(draft), { recursive: true, mode: 0o755 });
    writeFileSync(draft, script.createCachedData(), { mode: 0o644, flush: true });
    renameSync(draft, cache);
  } catch (error) {
    if (!error.syscall) throw error;
    if (existsSync(draft)) rmSync(draft); // a full or read-only disk: the program works the same without a cache
  }
}

/** Bundles are ASCII, which needs no decoding. */
function evaluate(file, name, wrap = (text) => text) {
  const [filename, cache] = [`${directory}/${file}`, `${root}/dist/cache/${name}-${process.version}-${process.arch}`];
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(wrap(readFileSync(filename).toString('latin1')), { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) uncached.set(cache, script);
  return script.runInThisContext();
}

/** A relative name is a package that has a bundle of its own. */
function load(name) {
  if (!name.startsWith('.')) return require(name);
  if (!packages.has(name)) {
    const module = { exports: {} };
    const wrap = (text) => `(function (module, exports, require, __dirname) {${text}\n})`;
    evaluate(basename(name), basename(name, '.cjs'), wrap)(module, module.exports, load, directory);
    packages.set(name, module.exports);
  }
  return packages.get(name);
}

function start(program) {
  if (!existsSync(`${directory}/${program}.cjs`)) {
    const fix = `cd '${root}' && npm install --ignore-scripts && npm run build`;
    console.error(`${program}: it is not built (were install scripts disabled?)\n  Fix: run: ${fix}`);
    process.exit(program === 'agint-bash' ? 125 : 2);
  }
  // V8 compiles a function at its first call, so a cache is taken after a run like those that it is for: a command
  // of agint-bash, or one subcommand of agint-guard.
  const words = process.argv.slice(2);
  const subcommand = program === 'agint-guard' && /^[a-z]{1,20}$/.exec(words[0] ?? '')?.[0];
  const isTypical = subcommand ? !words.includes('--help') : words.some((word) => /^-[a-z]*c$/.test(word));
  process.on('exit', (status) => isTypical && status === 0 && uncached.forEach(saveCache));
  evaluate(`${program}.cjs`, subcommand ? `${program}-${subcommand}` : program)(load, directory);
}

module.exports = { start };
