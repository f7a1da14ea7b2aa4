// A database is opened for writing even to be read. The copy of a large one waits for the next command that opens it,
// whose monitor takes it from there.
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { list, tryLstat } from '../base/files.js';
import type { Store } from './store.js';

const KEPT_MS = 86_400_000;

/** These files of a step take the place of any earlier spares. */
export function setAside(store: Store, step: string, versions: Set<string>): void {
  // A removal that did not happen can leave a link to the file itself.
  const copies = [...versions].filter((version) => tryLstat(`${step}/${version}`)?.nlink === 1);
  if (copies.length === 0) return;
  store.withSpares((spare) => {
    rmSync(spare, { recursive: true, force: true });
    mkdirSync(spare, 0o700);
    for (const version of copies) renameSync(`${step}/${version}`, `${spare}/${version}`);
  });
}

/** If they are old, or take more than the room that there is. */
export function dropSpares(store: Store, room: () => number): void {
  store.withSpares((spare) => {
    const since = tryLstat(spare)?.mtimeMs;
    if (since === undefined) return;
    const bytes = list(spare).reduce((sum, { name }) => sum + (tryLstat(`${spare}/${name}`)?.blocks ?? 0) * 512, 0);
    if (Date.now() - since > KEPT_MS || bytes > room()) rmSync(spare, { recursive: true, force: true });
  });
}
