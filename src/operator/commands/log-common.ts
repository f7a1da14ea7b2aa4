// What `log` and `replay` share: the filters, and printing.

import { once } from 'node:events';
import { type Command, Option } from 'commander';
import type { Line } from '../../log/lines.js';
import { parseTime } from '../../log/view/select.js';

const BATCH_LENGTH = 64 * 1024;

export function withFilters(command: Command): Command {
  return command
    .option('--since <time>', 'from this time: 90m, 2d, 2025-01-31 or 2025-01-31T09:30 (UTC)', (given) =>
      parseTime(given, 'start'),
    )
    .option('--until <time>', 'up to this time', (given) => parseTime(given, 'end'))
    .option('--session <name>', 'of this session')
    .option('--client <name>', 'from this agent client')
    .option('--rule <id>', 'that this rule matched')
    .addOption(new Option('--verdict <verdict>', 'with this verdict').choices(['allow', 'ask', 'deny']))
    .option('--text <text>', 'whose command holds this text, in any case')
    .option('--shadow', 'on which the shadow boundary differed');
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

export function reportDamage({ day }: Line): void {
  console.error(`agint-guard: a line of ${day}.jsonl is not a record; run agint-guard log verify`);
}
