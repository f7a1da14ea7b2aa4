// A sandbox's journal: lines of JSON in a file in memory. The keeper holds it too, so that the sweep can be done from
// it after the supervisor's death. src/native/addon/activity.c adds the periods in which files may have been written.
import { readFileSync, writeFileSync } from 'node:fs';

export function appendToJournal(journal: number, entry: object): void {
  writeFileSync(journal, `${JSON.stringify(entry)}\n`);
}

/** Opened anew, because its position is shared with the writers. A line that was cut off is left out. */
export function readJournal<Entry>(journal: number): Entry[] {
  const lines = readFileSync(`/proc/self/fd/${journal}`, 'utf8').split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
