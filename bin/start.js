// Starts a bundle from V8's code cache, which spares every command the parsing and compiling.
// A cache serves one version of Node. The first command writes it; in a checkout, install/build-cache.mjs does.
const { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } = require('node:fs');
const { dirname } = require('node:path');
const { Script } = require('node:vm');

const root = dirname(__dirname);
const directory = `${root}/dist/bundle`;
const cacheOf = (program) => `${root}/dist/cache/${program}-${process.version}-${process.arch}`;

function saveCache(program, script) {
  const draft = `${cacheOf(program)}.${process.pid}`;
  try {
    // Root must leave no file of its own in a user's installation.
    if (statSync(directory).uid !== process.geteuid?.()) return;
    mkdirSync(dirname(draft), { recursive: true, mode: 0o755 });
    writeFileSync(draft, script.createCachedData(), { mode: 0o644, flush: true });
    renameSync(draft, cacheOf(program));
  } catch (error) {
    if (!error.syscall) throw error;
    if (existsSync(draft)) rmSync(draft); // a full or read-only disk: the program works the same without a cache
  }
}

function start(program) {
  const filename = `${directory}/${program}.cjs`;
  if (!existsSync(filename)) {
    const fix = `cd '${root}' && npm install --ignore-scripts && npm run build`;
    console.error(`${program}: it is not built (were install scripts disabled?)\n  Fix: run: ${fix}`);
    process.exit(program === 'agint-bash' ? 125 : 2);
  }
  const cachedData = existsSync(cacheOf(program)) ? readFileSync(cacheOf(program)) : undefined;
  const script = new Script(readFileSync(filename).toString(), { filename, cachedData });
  // V8 compiles a function at its first call, so the cache is taken after a run like those that are to be quick.
  const isTypical = process.argv.slice(2).some((word) => /^(?:-[a-z]*c|hook)$/.test(word));
  const isCached = cachedData && !script.cachedDataRejected;
  if (!isCached && isTypical) process.on('exit', (status) => status === 0 && saveCache(program, script));
  // The bundle's relative paths start from its own directory.
  script.runInThisContext()((name) => require(name.startsWith('.') ? `${directory}/${name}` : name), directory);
}

module.exports = { start };
