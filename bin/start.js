// Starts a bundle from V8's code cache, which spares every command the parsing and compiling.
// install/build-cache.mjs writes the cache. V8 ignores one that another version of Node made.
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const root = join(__dirname, '..');
const cacheOf = (program) => join(root, 'dist/cache', program);

/** Runs the program, and returns its script. */
function start(program) {
  const directory = join(root, 'dist/bundle');
  const filename = join(directory, `${program}.cjs`);
  if (!existsSync(filename)) {
    console.error(
      `${program}: it is not built (were install scripts disabled?)\n  Fix: run: cd ${root} && npm install --ignore-scripts && npm run build`,
    );
    process.exit(program === 'agint-bash' ? 125 : 2);
  }
  const cachedData = existsSync(cacheOf(program)) ? readFileSync(cacheOf(program)) : undefined;
  const script = new Script(`(function (require, __dirname) {${readFileSync(filename).toString()}\n})`, {
    filename,
    cachedData,
  });
  // The bundle's relative paths start from its own directory.
  script.runInThisContext()((name) => require(name.startsWith('.') ? join(directory, name) : name), directory);
  return script;
}

module.exports = { cacheOf, start };
