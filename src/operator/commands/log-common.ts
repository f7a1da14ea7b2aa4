// What the commands that read the log share: the filters, and printing.
import { once } from 'node:events';
import { type Command, Option } from 'commander';
import type { Failure } from '../../base/failure.js';
import { realPath } from '../../boundary/places.js';
import { failureMessage } from '../../engine/messages.js';
import { userName } from '../../log/append.js';
import type { LogRecord } from '../../log/entries.js';
import { type Line, logLines } from '../../log/lines.js';
import { recordsOf } from '../../log/read.js';
import { type Filter, parseTime, selector, startOf } from '../../log/view/select.js';

const BATCH_LENGTH = 64 * 1024;

export function withFilters(command: Command): Command {
  return command
    .option('--since <time>', 'from this time: 90m, 2d, 2025-01-31 or 2025-01-31T09:30 (UTC)', (given) =>
      parseTime(given, 'start'),
    )
    .option('--until <time>', 'up to this time', (given) => parseTime(given, 'end'))
    .option('--workspace <directory>', 'in this workspace', (given) => realPath(given))
    .option('--session <name>', 'of this session')
    .option('--client <name>', 'from this agent client')
    .option('--rule <id>', 'that this rule matched')
    .addOption(new Option('--verdict <verdict>', 'with this verdict').choices(['allow', 'ask', 'deny']))
    .option('--text <text>', 'whose command holds this text, in any case')
    .option('--failed', 'that ran and did not exit 0')
    .option('--shadow', 'on which the shadow boundary differed');
}

export function chosenRecords(stateDir: string, filter: Filter): Iterable<LogRecord> {
  return selector(filter)(recordsOf(logLines(stateDir, startOf(stateDir, filter)), { onDamage: reportDamage }));
}

/** Who answers, for the log. */
export function operatorName(): string {
  return process.env.USER || userName();
}

export function sizeInWords(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** Prints no faster than the reader reads, so that `| less` does not pull the whole log into memory. */
export async function printLines(lines: Iterable<string>): Promise<void> {
  let batch = '';
  for (const line of lines) {
    batch += `${line}\n`;
    if (batch.length < BATCH_LENGTH) continue;
    if (!process.stdout.write(batch)) await once(process.stdout, 'drain');
    batch = '';
  }
  if (batch) process.stdout.write(batch);
}

export function reportDamage({ day, damage }: Line): void {
  const problem = damage ? `the rest of ${day}.jsonl.gz cannot be read` : `a line of ${day}.jsonl is not a record`;
  console.error(`agint-guard: ${problem}; run agint-guard log verify`);
}

/** For a failure after which the rest of the work goes on. */
export function printFailure(failure: Failure): void {
  process.stderr.write(failureMessage('agint-guard', failure));
}
