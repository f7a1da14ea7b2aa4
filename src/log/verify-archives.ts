// Verifies archived days by themselves, with no key, head or other day.
import { basename } from 'node:path';
import { DamagedArchive, type Seal } from './archive-file.js';
import { Chain } from './chain.js';
import { openArchive } from './day.js';
import { linesOf } from './lines.js';

/** The first thing wrong with a log. */
export interface Fault {
  /** The number of the first record that cannot be trusted. */
  record: number;
  file: string;
  line?: number;
  problem: string;
}

export interface ArchiveVerification {
  /** Of the archives that are proven, oldest first. */
  seals: Seal[];
  fault?: Fault;
}

/** Several archives must follow one another, and have one signer. */
export function verifyArchives(files: string[]): ArchiveVerification {
  const seals: Seal[] = [];
  for (const file of files) {
    const previous = seals.at(-1);
    const found = sealOf(file);
    const failed = (problem: string, record: number, line?: number): ArchiveVerification => ({
      seals,
      fault: { file, line, record, problem },
    });
    if ('problem' in found) return failed(found.problem, (previous?.last.seq ?? 0) + 1);
    const chain = new Chain(previous?.last ?? found.after);
    if (previous && previous.signer !== found.signer) return failed('another key sealed it', chain.last.seq + 1);
    for (const line of linesOf(() => openArchive(file), found.day)) {
      const problem = chain.take(line);
      if (problem) return failed(problem, chain.last.seq + 1, line.number);
    }
    if (chain.last.hash !== found.last.hash) return failed('it does not end as its seal says', chain.last.seq + 1);
    seals.push(found);
  }
  return { seals };
}

/** An archive's seal, or what is wrong with it. No block is read. */
export function sealOf(file: string): Seal | { problem: string } {
  try {
    const { seal, close } = openArchive(file);
    close();
    const [named = seal.day] = /^\d{4}-\d\d-\d\d/.exec(basename(file)) ?? [];
    return named === seal.day ? seal : { problem: `it was renamed: it was sealed as ${seal.day}` };
  } catch (error) {
    if (error instanceof DamagedArchive) return { problem: error.message };
    throw error;
  }
}
