// Writes what src/boundary/precompiled.ts reads. install/build.mjs runs it.
import { rmSync, writeFileSync } from 'node:fs';
import { sha256 } from '../src/base/hash.js';
import { compileBoundary } from '../src/boundary/compile.js';
import { PRECOMPILED } from '../src/boundary/precompiled.js';
import { readSource, SHIPPED_BOUNDARY } from '../src/boundary/source.js';

rmSync(PRECOMPILED, { force: true });
const source = readSource(SHIPPED_BOUNDARY);
writeFileSync(PRECOMPILED, `${sha256(source.text)}\n${JSON.stringify(compileBoundary(source).boundary)}`);
