// Bundles the library and each program, that is each src/**/NAME.main.ts, into dist/bundle/NAME.cjs.
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { bundle, root } from './bundler.mjs';

const programs = readdirSync(join(root, 'src'), { recursive: true })
  .filter((path) => path.endsWith('.main.ts'))
  .map((path) => [basename(path, '.main.ts'), join('src', path)]);

await bundle({ index: 'src/index.ts', ...Object.fromEntries(programs) }, 'bundle');
