import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { EXIT_USAGE } from '../../base/exit-status.js';
import { errorCode, Failure, messageOf } from '../../base/failure.js';
import { packageRoot, packageVersion } from '../../base/package.js';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import { stateDirOf } from '../../boundary/places.js';
import { appendRecord } from '../../log/append.js';
import { listDays } from '../../log/layout.js';
import type { Event, ExportTarget, Rejected, Sender } from '../export/otlp.main.js';
import { cursorFile, REJECTION, shipNew } from '../export/ship.js';
import { printFailure } from './log-common.js';

const POLL_MS = 500;
const LONGEST_REASON = 1000;
const LONGEST_PAUSE_MS = 60_000;

/** The receiver's failure, which may pass, as opposed to the log's. */
class NotTaken extends Failure {}

export function registerExport(log: Command): void {
  log
    .command('export')
    .description('send the records and checkpoints as OpenTelemetry logs, from where the last export stopped')
    .requiredOption('--otlp <url>', "the receiver's OTLP/HTTP address, such as http://localhost:4318")
    .option('-f, --follow', 'go on sending records as they are written, and outlast the receiver being down')
    .action(exportLog);
}

function destinationOf(given: string): ExportTarget {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Failure(`${given} is not an http or https URL`, 'give one such as http://localhost:4318');
  if (url.pathname === '/') url.pathname = '/v1/logs';
  const protocol =
    process.env.OTEL_EXPORTER_OTLP_LOGS_PROTOCOL || process.env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    throw new Failure(
      `the OTLP protocol ${protocol} is not supported`,
      'set OTEL_EXPORTER_OTLP_LOGS_PROTOCOL to http/protobuf or http/json',
    );
  }
  const version = packageVersion();
  const resource = { 'service.name': 'agint-bash', 'service.version': version, 'host.name': hostname() };
  return { url: url.href, protocol, version, resource };
}

async function exportLog({ otlp, follow }: { otlp: string; follow?: boolean }): Promise<void> {
  const stateDir = stateDirOf(process.env);
  const destination = destinationOf(otlp);
  if (!follow && listDays(stateDir).length === 0) throw new Failure(`there is no log in ${stateDir}`);
  const { openSender }: typeof import('../export/otlp.main.js') = require(join(packageRoot, 'dist/bundle/otlp.cjs'));
  const { origin, pathname } = new URL(destination.url);
  const receiver = origin + pathname;
  let sender: Sender;
  try {
    sender = openSender(destination);
  } catch (error) {
    throw new Failure(`cannot export to ${receiver}: ${messageOf(error)}`);
  }
  const send = async (events: Event[]): Promise<void> => {
    const answer = await sender.send(events).catch((error: unknown) => {
      const status = typeof errorCode(error) === 'number' ? `HTTP ${errorCode(error)} ` : '';
      throw new NotTaken(
        `${receiver} did not take the records: ${status}${messageOf(error) || errorCode(error)}`,
        'check the address, the proxy variables and OTEL_EXPORTER_OTLP_HEADERS; the next try goes on from the same record',
      );
    });
    if (answer) logRejection(stateDir, receiver, events, answer);
  };
  const ship = (): Promise<number> => shipNew(stateDir, cursorFile(stateDir, destination.url), send);

  try {
    if (!follow) console.log(`Sent ${counted(await ship(), 'record')} to ${receiver}.`);
    for (let pause = POLL_MS; follow; await sleep(pause)) {
      try {
        await ship();
        pause = POLL_MS;
      } catch (error) {
        if (!(error instanceof NotTaken)) throw error;
        printFailure(error);
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
      }
    }
  } finally {
    await sender.close();
  }
}

function logRejection(
  stateDir: string,
  receiver: string,
  events: Event[],
  { rejected, reason: given }: Rejected,
): void {
  const records = events.filter(({ attributes }) => attributes['agint.seq'] !== undefined);
  const [first, last] = [records[0], records.at(-1)].map((event) => event?.attributes['agint.seq']);
  const reason = printable(given, LONGEST_REASON);
  // Otherwise a receiver that rejects everything would be sent its own rejections for ever.
  if (records.some(({ attributes }) => attributes['agint.type'] !== REJECTION))
    appendRecord(stateDir, { type: REJECTION, receiver, first, last, rejected, reason });
  console.error(
    `agint-guard: ${receiver} rejected ${rejected} of records ${first} to ${last}, which are not sent again: ${reason}`,
  );
  process.exitCode = EXIT_USAGE;
}
