import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

export function percentile(samples: number[], fraction: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * fraction))];
}

/** Median milliseconds of each contender. They take turns, so a change in load falls on all alike. */
export async function interleave(
  contenders: Record<string, () => unknown>,
  rounds: number,
  pauseMs = 0,
): Promise<Record<string, number>> {
  const samples = new Map(Object.keys(contenders).map((name) => [name, [] as number[]]));
  for (let round = -1; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      if (pauseMs > 0) await setTimeout(pauseMs);
      const start = performance.now();
      await contender();
      if (round >= 0) samples.get(name).push(performance.now() - start);
    }
  }
  return Object.fromEntries([...samples].map(([name, times]) => [name, percentile(times, 0.5)]));
}

const scratch: string[] = [];
process.on('exit', () => {
  for (const directory of scratch) rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
});

/** A directory that is removed when the benchmark ends. */
export function scratchDir(parent: string = tmpdir()): string {
  const directory = mkdtempSync(join(realpathSync(parent), 'agint-bench-'));
  scratch.push(directory);
  return directory;
}

/** The floor: bubblewrap with every namespace and nothing of ours. The program and its arguments follow. */
export function bareBubblewrap(workspace: string): string[] {
  const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--bind', workspace, workspace];
  return ['bwrap', '--unshare-all', '--die-with-parent', ...mounts, '--'];
}
