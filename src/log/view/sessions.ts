// A session has one proxy for all its commands, so the record of a connection there names no command.
import { isConnection, isDecision, isOutcome, isPermitted, type LogRecord, workspaceOf } from '../entries.js';

/** Where a reader notes the command of such a connection. As a symbol, it stays out of the record's JSON. */
export const DURING: unique symbol = Symbol('during');

const MOST_REMEMBERED = 1000;
const STARTS_JOB = /(?<![&>|])&(?![&>])/;

/**
 * Takes every record in order. A connection is put down to a command of its session that runs or has started a job:
 * the newest that names its host, else the newest that runs, else the only one with a job.
 */
export function sessionTracker(): (record: LogRecord) => void {
  const alive = new Map<string, { id: string; place: string; text: string; runs: boolean }>();
  return (record) => {
    const { id, session, event, of = '' } = record as LogRecord & { session?: string; event?: unknown; of?: string };
    const command = alive.get(of);
    if (command && isOutcome(record)) command.runs = false;
    if (command && !command.runs && (event === 'jobs-ended' || !STARTS_JOB.test(command.text))) alive.delete(of);
    if (!session) return;
    const place = `${session}\0${workspaceOf(record)}`;
    const inSession = () => [...alive.values()].filter((each) => each.place === place);
    if (isDecision(record) && 'command' in record && isPermitted(record)) {
      alive.set(id, { id, place, text: (record.shown ?? record.command).toLowerCase(), runs: true });
      if (alive.size > MOST_REMEMBERED) alive.delete(alive.keys().next().value as string);
    } else if (record.type === 'session' && event === 'end') {
      for (const each of inSession()) alive.delete(each.id);
    } else if (isConnection(record) && !of) {
      const candidates = inSession();
      const owner =
        candidates.findLast(({ text }) => record.host && text.includes(record.host)) ??
        candidates.findLast(({ runs }) => runs) ??
        (candidates.length === 1 ? candidates[0] : undefined);
      Object.assign(record, { [DURING]: owner?.id });
    }
  };
}
