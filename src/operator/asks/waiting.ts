// One thing that waits for a person, whatever its kind.
import { printable } from '../../base/text.js';
import type { Question } from '../../engine/asking.js';
import { shortTime } from '../../log/view/text.js';

export interface Waiting extends Pick<Question, 'id' | 'kind' | 'text' | 'waitsUntil'> {
  time: string;
  workspace: string;
  /** Further keys of its line in `asks --json`. */
  more?: object;
  /** For a held-back change: the lines of a unified difference. */
  difference?(): string[];
  /** All that an approval grants, in lines that are not yet escaped. */
  details(): string[];
  /** Each does it and logs it, and returns a sentence that says so. */
  approve(answer: Answer): string;
  reject(answer: Answer): string;
}

export interface Answer {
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

export function waitingLine({ id, kind, time, workspace, text, waitsUntil }: Waiting): string {
  const wait = waitsUntil ? ` (waits ${Math.ceil((Date.parse(waitsUntil) - Date.now()) / 1000)}s more)` : '';
  return `${printable(id)} ${shortTime(time)} ${kind.padEnd(10)} ${printable(workspace)}${wait}: ${printable(text, 300)}`;
}

export function detailsText(waiting: Waiting): string {
  return waiting
    .details()
    .map((line) => `${printable(line)}\n`)
    .join('');
}
