import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { EXIT_NO } from '../../base/exit-status.js';
import { errorCode, Failure, messageOf } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { PRIVATE_FILE } from '../../log/durable.js';
import type { LogRecord } from '../../log/entries.js';
import { jsonLine } from '../../log/format.js';
import { follower, logLines } from '../../log/lines.js';
import { findRecord, recordsMentioning, recordsOf } from '../../log/read.js';
import { lastSeq } from '../../log/seek.js';
import { commandOf, fold, type Row, rowOf, rowsOf } from '../../log/view/rows.js';
import { type Filter, selector, startOf } from '../../log/view/select.js';
import { summarise } from '../../log/view/summary.js';
import { type Reader, readLast } from '../../log/view/tail.js';
import { rowDetails, rowLine, summaryLines } from '../../log/view/text.js';
import { chosenRecords, printLines, reportDamage, withFilters } from './log-common.js';
import { registerExport } from './log-export.js';
import { registerProof } from './log-proof.js';

interface Options extends Filter {
  json?: boolean;
  last?: number;
  follow?: boolean;
  output?: string;
}

const POLL_MS = 200;
const MOST_IN_REPORT = 20_000;

const stateDir = (): string => stateDirOf(process.env);

export function register(program: Command): void {
  const log = program.command('log').description('read, filter, prove, archive and export the log');
  withFilters(log.command('show'))
    .description('print the records, oldest first; with an id, explain that one')
    .argument('[id]', 'the id of a record')
    .option('--type <type>', 'of this type, such as decision, outcome or approval')
    .option('--after <seq>', "after the record with this number, for a script's cursor", wholeNumber(0))
    .option('-n, --last <count>', 'only the last so many', wholeNumber(1))
    .option('-f, --follow', 'go on printing records as they are written')
    .option('--json', 'print the records as JSON Lines')
    .action((id: string | undefined, options: Options) => (id === undefined ? show(options) : showOne(id, options)));
  withFilters(log.command('summary'))
    .description('count the decisions by rule, the failures, connections and held-back files')
    .option('--json', 'print JSON')
    .action(({ json, ...filter }: Options) => {
      const counts = summarise(chosenRecords(stateDir(), filter));
      return printLines(json ? [jsonLine(counts)] : summaryLines(counts));
    });
  withFilters(log.command('report'))
    .description('write one self-contained HTML page, with a timeline and each denial explained')
    .option('-o, --output <file>', 'write to this file, not to standard output')
    .addOption(
      new Option('-n, --last <count>', 'only the last so many').argParser(wholeNumber(1)).default(MOST_IN_REPORT),
    )
    .action(report);
  registerProof(log);
  registerExport(log);
}

function wholeNumber(least: number): (given: string) => number {
  return (given) => {
    if (/^\d{1,15}$/.test(given) && Number(given) >= least) return Number(given);
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  };
}

function* mapped<T, U>(items: Iterable<T>, convert: (item: T) => U): Generator<U> {
  for (const item of items) yield convert(item);
}

async function show({ json, last, follow, ...filter }: Options): Promise<void> {
  const toItems = json ? (records: Iterable<LogRecord>) => mapped(records, rowOf) : rowsOf;
  const print = (rows: Iterable<Row>): Promise<void> =>
    printLines(mapped(rows, json ? ({ record }) => jsonLine(record) : rowLine));
  if (filter.after && filter.after > lastSeq(stateDir())) {
    console.error(`agint-guard: the log ends before record ${filter.after}; that cursor may be of another log`);
  }
  let more: Reader;
  if (last) {
    const end = readLast(stateDir(), filter, { count: last, toItems, onDamage: reportDamage });
    more = end.more;
    await print(end.items);
  } else {
    const [newLines, choose] = [follower(stateDir(), startOf(stateDir(), filter)), selector(filter)];
    more = () => choose(recordsOf(newLines(), { onDamage: reportDamage }));
    await print(toItems(more()));
  }
  while (follow) {
    await sleep(POLL_MS);
    await print(toItems(more()));
  }
}

async function showOne(id: string, { json }: Options): Promise<void> {
  const found = findRecord(stateDir(), id);
  if (!found) {
    console.error(`agint-guard: no record has the id ${printable(id)}`);
    process.exitCode = EXIT_NO;
    return;
  }
  if (!found.intact) console.error('agint-guard: this record was edited; run agint-guard log verify');
  const related = [...recordsMentioning(logLines(stateDir(), found.at), id)];
  if (json) return printLines(related.map(jsonLine));
  const row = rowOf(found.record);
  for (const other of related) if (commandOf(other) === id) fold(row, other);
  const sequels = related.slice(1).flatMap((other) => (other === row.outcome ? [] : rowLine(rowOf(other))));
  return printLines([...rowDetails(row), ...(sequels.length > 0 ? ['', ...sequels] : [])]);
}

async function report({ output, last = MOST_IN_REPORT, ...filter }: Options): Promise<void> {
  if (!output && process.stdout.isTTY) {
    throw new Failure('the report is a page of HTML', 'name a file for it: agint-guard log report -o report.html');
  }
  const { html: page, limits } = (await import('../report/page.js')).reportPage(stateDir(), last, filter);
  for (const limit of limits) console.error(`agint-guard: ${limit}`);
  if (output === undefined) return void process.stdout.write(page);
  try {
    writeFileSync(output, page, { mode: PRIVATE_FILE });
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: 'its directory does not exist',
      ENOTDIR: 'its directory does not exist',
      EISDIR: 'it is a directory',
      EACCES: 'you may not write there',
    };
    const cause = causes[errorCode(error) ?? ''] ?? messageOf(error);
    throw new Failure(`cannot write the report to ${output}: ${cause}`, 'give -o another file');
  }
}
