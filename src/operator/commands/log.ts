import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { EXIT_NO } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import { stateDirOf } from '../../boundary/places.js';
import { setAppendOnly } from '../../log/append-only.js';
import { readCheckpoint } from '../../log/checkpoint.js';
import { PRIVATE_FILE } from '../../log/durable.js';
import { type DecisionEntry, isOutcome, type LogRecord } from '../../log/entries.js';
import { jsonLine } from '../../log/format.js';
import { logDirectory } from '../../log/layout.js';
import { follower, logLines } from '../../log/lines.js';
import { recordsMentioning, recordsOf } from '../../log/read.js';
import { describeFault, type Verification, verifyLog } from '../../log/verify.js';
import { reportPage } from '../../log/view/report.js';
import { type Filter, lastOf, matches, rowsOf, selector, startOf } from '../../log/view/select.js';
import { summarise } from '../../log/view/summary.js';
import { rowDetails, rowLine, summaryLines } from '../../log/view/text.js';
import { printLines, reportDamage, withFilters } from './log-common.js';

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
  const log = program.command('log').description('read, filter and prove the log');
  withFilters(log.command('show'))
    .description('print the records, oldest first; with an id, explain that one')
    .argument('[id]', 'the id of a record')
    .option('--type <type>', 'of this type, such as decision, outcome or approval')
    .option('-n, --last <count>', 'only the last so many', parseCount)
    .option('-f, --follow', 'go on printing records as they are written')
    .option('--json', 'print the records as JSON Lines')
    .action((id: string | undefined, options: Options) => (id === undefined ? show(options) : showOne(id, options)));
  withFilters(log.command('summary'))
    .description('count the decisions by rule, and where a shadow boundary differed')
    .option('--json', 'print JSON')
    .action(summary);
  withFilters(log.command('report'))
    .description('write one self-contained HTML page, with a timeline and each denial explained')
    .option('-o, --output <file>', 'write to this file, not to standard output')
    .addOption(new Option('-n, --last <count>', 'only the last so many').argParser(parseCount).default(MOST_IN_REPORT))
    .action(report);
  log
    .command('verify')
    .description('prove that no record was edited, removed or moved, or name the first that was')
    .option('--checkpoint <file>', 'also hold the log to a checkpoint that was kept elsewhere')
    .option('--json', 'print JSON')
    .action(verify);
  log
    .command('checkpoint')
    .description('verify the log and print its signed head, to be kept elsewhere')
    .action(checkpoint);
  log
    .command('protect')
    .description("as root: set the file system's append-only attribute on the log")
    .option('--off', 'clear it again')
    .action(({ off }: { off?: boolean }) => {
      setAppendOnly(stateDir(), !off);
      console.log(`${printable(logDirectory(stateDir()))} is ${off ? 'no longer' : 'now'} append-only.`);
    });
}

function parseCount(given: string): number {
  if (!/^[1-9]\d{0,8}$/.test(given)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(given);
}

function* mapped<T, U>(items: Iterable<T>, convert: (item: T) => U | undefined): Generator<U> {
  for (const item of items) {
    const converted = convert(item);
    if (converted !== undefined) yield converted;
  }
}

function recordsSince(filter: Filter, types?: string[]): Iterable<LogRecord> {
  return recordsOf(logLines(stateDir(), startOf(filter)), { types, onDamage: reportDamage });
}

async function show({ json, last, follow, ...filter }: Options): Promise<void> {
  const newLines = follower(stateDir(), startOf(filter));
  const isChosen = selector(filter);
  const unprinted = (): Iterable<string> => {
    const records = recordsOf(newLines(), { onDamage: reportDamage });
    if (json) return mapped(records, (record) => (isChosen(record) ? jsonLine(record) : undefined));
    return mapped(rowsOf(records, isChosen), rowLine);
  };
  await printLines(last ? lastOf(unprinted(), last).kept : unprinted());
  while (follow) {
    await sleep(POLL_MS);
    await printLines(unprinted());
  }
}

async function showOne(id: string, { json }: Options): Promise<void> {
  const related = [...recordsMentioning(logLines(stateDir()), id)];
  const record = related.find((candidate) => candidate.id === id);
  if (!record) {
    console.error(`agint-guard: no record has the id ${printable(id)}`);
    process.exitCode = EXIT_NO;
    return;
  }
  if (json) return printLines(related.map(jsonLine));
  const outcome = related.filter(isOutcome).find(({ of }) => of === id);
  const others = related.filter((other) => other !== record && other !== outcome);
  const sequels = others.map((other) => rowLine({ record: other }));
  return printLines([...rowDetails({ record, outcome }), ...(sequels.length > 0 ? ['', ...sequels] : [])]);
}

function summary({ json, ...filter }: Options): Promise<void> {
  const chosen = mapped(recordsSince(filter, ['decision']), (record) =>
    matches(record, filter) ? (record as LogRecord<DecisionEntry>) : undefined,
  );
  const counts = summarise(chosen);
  return printLines(json ? [jsonLine(counts)] : summaryLines(counts));
}

function report({ output, last = MOST_IN_REPORT, ...filter }: Options): void {
  if (!output && process.stdout.isTTY) {
    throw new Failure('the report is a page of HTML', 'name a file for it: agint-guard log report -o report.html');
  }
  const page = reportPage(rowsOf(recordsSince(filter), selector(filter)), last, verifyLog(stateDir()));
  if (output) writeFileSync(output, page, { mode: PRIVATE_FILE });
  else process.stdout.write(page);
}

async function verify(options: { checkpoint?: string; json?: boolean }): Promise<void> {
  const held = options.checkpoint === undefined ? undefined : await readCheckpoint(options.checkpoint);
  const verification = verifyLog(stateDir(), held);
  const { head, ...findings } = verification;
  if (options.json) console.log(jsonLine({ ok: !verification.fault, ...findings }));
  else console.log(verdictOn(verification));
  if (verification.fault) process.exitCode = EXIT_NO;
}

function verdictOn({ records, tornLines, unsigned, head, fault }: Verification): string {
  if (fault) return `The log does not verify.\n${printable(describeFault(fault))}`;
  if (!head && records === 0) return `There is no log in ${printable(stateDir())}.`;
  return [
    `The log verifies: ${counted(records, 'record')}.`,
    tornLines > 0 && `Left by writers that died, and never acknowledged: ${counted(tornLines, 'torn line')}.`,
    !head && 'The key is not here, so only the checkpoint vouches for them.',
    unsigned > 0 &&
      `Chained but not signed for${head ? ', as after a kill' : ''}: the last ${counted(unsigned, 'record')}.`,
  ]
    .filter(Boolean)
    .join('\n');
}

function checkpoint(): void {
  const verification = verifyLog(stateDir());
  if (verification.head && !verification.fault) {
    console.log(jsonLine(verification.head));
    return;
  }
  console.error(verdictOn(verification));
  process.exitCode = EXIT_NO;
}
