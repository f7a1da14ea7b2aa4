// The steps that tell the monitor which trees are the host's, and how to lock them.
import { sha256 } from '../../base/hash.js';
import type { VisibleTree } from '../../paths/trees.js';
import type { Step } from '../steps.js';

const [BITS_FOR_A_NAME, DEEPEST] = [6n, 10];

/** A tree's bytes of the lock file lie within those of any tree above it, so nested workspaces exclude each other. */
function rangeOf(path: string): [start: bigint, end: bigint] {
  let [start, length] = [0n, 1n << (BITS_FOR_A_NAME * BigInt(DEEPEST))];
  for (const name of path.split('/').slice(1, DEEPEST + 1)) {
    length >>= BITS_FOR_A_NAME;
    start += (BigInt(`0x${sha256(name).slice(0, 2)}`) % (1n << BITS_FOR_A_NAME)) * length;
  }
  return [start, start + length];
}

/** `trees` has each before those within it. */
export function treeSteps(trees: VisibleTree[], stateDir: string): Step[] {
  const ranges = trees.flatMap(({ path, writable }) => (writable ? [rangeOf(path)] : []));
  // All take them in rising order, the wider first, so that none waits for another that waits for it.
  ranges.sort(([start, end], [otherStart, otherEnd]) => Number(start - otherStart || otherEnd - end));
  return [
    ...trees.map(({ path, writable }): Step => ['tree', path, Number(writable)]),
    ['lock-file', `${stateDir}/trees.lock`],
    ...ranges.map(([start, end]): Step => ['lock', String(start), String(end - start)]),
  ];
}
