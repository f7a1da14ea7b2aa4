// Starts a bundle from V8's code cache, which spares every command the parsing and compiling.
// install/build-cache.mjs writes the cache. V8 ignores one that another version of Node made.
const { existsSync, readFileSync } = require('node:fs');
const { dirname } = require('node:path');
const { Script } = require('node:vm');

const root = dirname(__dirname);
const directory = `${root}/dist/bundle`;
const cacheOf = (program) => `${root}/dist/cache/${program}`;

/** Runs the program, and returns its script. */
function start(program) {
  const filename = `${directory}/${program}.cjs`;
  if (!existsSync(filename)) {
    const fix = `cd '${root}' && npm install --ignore-scripts && npm run build`;
    console.error(`${program}: it is not built (were install scripts disabled?)\n  Fix: run: ${fix}`);
    process.exit(program === 'agint-bash' ? 125 : 2);
  }
  const cachedData = existsSync(cacheOf(program)) ? readFileSync(cacheOf(program)) : undefined;
  const script = new Script(readFileSync(filename).toString(), { filename, cachedData });
  // The bundle's relative paths start from its own directory.
  script.runInThisContext()((name) => require(name.startsWith('.') ? `${directory}/${name}` : name), directory);
  return script;
}

module.exports = { cacheOf, start };
