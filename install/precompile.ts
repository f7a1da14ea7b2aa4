// Writes what src/boundary/precompiled.ts reads. install/build.mjs runs it.
import { createHash } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { compileBoundary } from '../src/boundary/compile.js';
import { PRECOMPILED } from '../src/boundary/precompiled.js';
import { readSource, SHIPPED_BOUNDARY } from '../src/boundary/source.js';

rmSync(PRECOMPILED, { force: true });
const source = readSource(SHIPPED_BOUNDARY);
const hash = createHash('sha256').update(source.text).digest('hex');
writeFileSync(PRECOMPILED, `${hash}\n${JSON.stringify(compileBoundary(source).boundary)}`);
