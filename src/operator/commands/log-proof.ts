// `log verify`, `checkpoint`, `archive` and `protect`.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Command } from 'commander';
import { EXIT_NO } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import { stateDirOf } from '../../boundary/places.js';
import { setAppendOnly } from '../../log/append-only.js';
import { archiveDays } from '../../log/archive.js';
import { readCheckpoint } from '../../log/checkpoint.js';
import { jsonLine } from '../../log/format.js';
import { logDirectory } from '../../log/layout.js';
import { describeFault, verifyLog } from '../../log/verify.js';
import { verifyArchives } from '../../log/verify-archives.js';
import { proofOf } from '../../log/view/proof.js';
import { parseTime } from '../../log/view/select.js';
import { operatorName, sizeInWords } from './log-common.js';

interface VerifyOptions {
  checkpoint?: string;
  json?: boolean;
}

const stateDir = (): string => stateDirOf(process.env);
const text = (lines: string[]): string => lines.map((line) => printable(line)).join('\n');

export function registerProof(log: Command): void {
  log
    .command('verify')
    .description('prove that no record was edited, removed or moved, or name the first that was')
    .argument('[archive...]', 'prove just these archived days, or those in a directory; no key is needed')
    .option('--checkpoint <file>', 'also hold the log to a checkpoint that was kept elsewhere')
    .option('--json', 'print JSON')
    .action((paths: string[], options: VerifyOptions) =>
      paths.length > 0 ? verifyCopies(paths, options) : verify(options),
    );
  log
    .command('checkpoint')
    .description('verify the log and print its signed head, to be kept elsewhere')
    .action(checkpoint);
  log
    .command('archive')
    .description('compress and seal old days; they still verify, show and replay')
    .requiredOption('--before <time>', 'the days that ended by this time: 30d or 2025-01-31 (UTC)', (given) =>
      parseTime(given, 'start'),
    )
    .action(archive);
  log
    .command('protect')
    .description("as root: set the file system's append-only attribute on the log")
    .option('--off', 'clear it again')
    .action(({ off }: { off?: boolean }) => {
      setAppendOnly(stateDir(), !off);
      console.log(`${printable(logDirectory(stateDir()))} is ${off ? 'no longer' : 'now'} append-only.`);
    });
}

async function verify({ checkpoint: file, json }: VerifyOptions): Promise<void> {
  const verification = verifyLog(stateDir(), file === undefined ? undefined : await readCheckpoint(file));
  const { head, ...findings } = verification;
  const { status, lines } = proofOf(verification, stateDir());
  const missing = status === 'fail' && !verification.fault ? true : undefined;
  console.log(json ? jsonLine({ ok: status !== 'fail', ...findings, missing }) : text(lines));
  if (status === 'fail') process.exitCode = EXIT_NO;
}

function verifyCopies(paths: string[], { checkpoint: file, json }: VerifyOptions): void {
  if (file !== undefined)
    throw new Failure('a checkpoint goes with a whole log', 'name its directory in AGINT_STATE_DIR');
  const files = paths.flatMap(archivesAt).sort((one, other) => basename(one).localeCompare(basename(other)));
  const { seals, fault } = verifyArchives(files);
  const [first, last] = [seals[0], seals.at(-1)];
  const records = (last?.last.seq ?? 0) - (first?.after.seq ?? 0);
  if (fault) process.exitCode = EXIT_NO;
  if (json)
    console.log(jsonLine({ ok: !fault, records, days: seals.map(({ day }) => day), signer: first?.signer, fault }));
  else if (fault) console.log(text(['The archive does not verify.', describeFault(fault)]));
  else {
    const range = `${counted(records, 'record')} after number ${first?.after.seq}, ${first?.day} to ${last?.day}`;
    console.log(
      text([
        `The archive verifies: ${range}.`,
        `Sealed by ${first?.signer}; compare that with what \`log archive\` printed.`,
      ]),
    );
  }
}

function archivesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return [path];
  // A copy of the state directory, of agint_evolution, or of the archives alone.
  const directory = stats?.isDirectory() && [logDirectory(path), join(path, 'evolution-log'), path].find(existsSync);
  const names = directory ? readdirSync(directory).filter((name) => name.endsWith('.jsonl.gz')) : [];
  if (directory && names.length > 0) return names.map((name) => join(directory, name));
  throw new Failure(`there is no archived day at ${path}`, 'name a DAY.jsonl.gz that `agint-guard log archive` wrote');
}

function checkpoint(): void {
  const verification = verifyLog(stateDir());
  if (verification.head && !verification.fault) {
    console.log(jsonLine(verification.head));
    return;
  }
  console.error(text(proofOf(verification, stateDir()).lines));
  process.exitCode = EXIT_NO;
}

function archive({ before }: { before: string }): void {
  let signer: string | undefined;
  for (const entry of archiveDays(stateDir(), before, operatorName())) {
    const { day, records, bytes, packedBytes } = entry;
    console.log(`${day}: ${counted(records, 'record')}, ${sizeInWords(bytes)} → ${sizeInWords(packedBytes)}`);
    signer = entry.signer;
  }
  console.log(
    signer ? `Sealed by ${signer}` : 'No day is left to archive that ended by then. Today is never archived.',
  );
}
