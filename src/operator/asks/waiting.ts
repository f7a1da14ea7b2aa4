// One thing that waits for a person, whatever its kind.
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { listed } from '../../base/wording.js';
import type { Question } from '../../engine/asking.js';
import { findRecord } from '../../log/read.js';
import { aboutRecord } from '../../log/view/describe.js';
import { shortTime } from '../../log/view/text.js';
import { printFailure } from '../commands/log-common.js';

export interface PendingAsk extends Pick<Question, 'id' | 'kind' | 'text' | 'waitsUntil'> {
  time: string;
  workspace: string;
  /** Further keys of its line in `asks --json`. */
  more?: Record<string, unknown>;
  /** For a held-back change: the id of the last command that made it, once the log says so. */
  heldFrom?: string;
  /** For a held-back change: the lines of a unified difference. */
  difference?(): string[];
  /** All that an approval grants, in lines that are not yet escaped. */
  details(): string[];
  /** Each does it and logs it, and returns a sentence that says so. */
  approve(answer: OperatorAnswer): string;
  reject(answer: OperatorAnswer): string;
}

export interface OperatorAnswer {
  by: string;
  /** How long a command's approval waits to be used. */
  lifetimeMs?: number;
  reason?: string;
}

/** A text's lines behind a bar, so that none can pose as one of ours. */
export function quoted(text: string): string[] {
  return text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => `  │ ${line}`);
}

/** What one answer is for: all the changes that were held from one command, or else one thing. */
export type Batch = [PendingAsk, ...PendingAsk[]];

export function inBatches(all: PendingAsk[]): Batch[] {
  const batches = new Map<string, Batch>();
  for (const waiting of all) {
    const key = waiting.heldFrom ? `from ${waiting.heldFrom}` : waiting.id;
    if (!batches.get(key)?.push(waiting)) batches.set(key, [waiting]);
  }
  return [...batches.values()];
}

export function batchLine(stateDir: string, batch: Batch): string {
  const [{ id, kind, time, workspace, text, waitsUntil, heldFrom }] = batch;
  const wait = waitsUntil ? ` (waits ${Math.ceil((Date.parse(waitsUntil) - Date.now()) / 1000)}s more)` : '';
  const start = `${printable(heldFrom ?? id)} ${shortTime(time)} ${kind.padEnd(10)} ${printable(workspace)}${wait}`;
  if (!heldFrom) return `${start}: ${printable(text, 300)}`;
  const changes = listed(
    batch.map((change) => printable(change.text.replace(` ${workspace}/`, ' '), 80)),
    3,
  );
  const command = findRecord(stateDir, heldFrom)?.record;
  return `${start}: ${changes}${command ? `; held from: ${printable(aboutRecord(command), 120)}` : ''}`;
}

/** Answers each in turn, and says whether all went well. One that fails does not keep the rest waiting. */
export function answerEach<T>(items: T[], answer: (item: T) => void): boolean {
  let isWhole = true;
  for (const item of items) {
    try {
      answer(item);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      printFailure(error);
      isWhole = false;
    }
  }
  return isWhole;
}

export function detailsText(waiting: PendingAsk): string {
  return waiting
    .details()
    .map((line) => `${printable(line)}\n`)
    .join('');
}
