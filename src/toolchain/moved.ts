import { isAbsolute } from 'node:path';
import { isWithin, tidyPath } from '../base/paths.js';
import { type Environment, expandPath, type Places } from '../boundary/places.js';
import { machine } from './data.js';

/** Where on the host a path of rules/machine.yaml is. */
export function onHost(entry: string, places: Places, env: Environment): string {
  for (const [usual, variables] of Object.entries(machine.moved_by)) {
    // GOPATH is a list.
    const [moved] = isWithin(entry, usual) ? variables.flatMap((name) => env[name]?.split(':') ?? []) : [];
    if (moved && isAbsolute(moved)) return tidyPath(moved + entry.slice(usual.length));
  }
  return expandPath(entry, places);
}
