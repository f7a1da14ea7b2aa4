// The asks that are records of the log: commands, tool calls, execs and connections.
import { Failure } from '../../base/failure.js';
import { shellLine } from '../../base/quote.js';
import { counted } from '../../base/wording.js';
import { appendRecord } from '../../log/append.js';
import { grantApproval } from '../../log/approvals.js';
import { type AskRecord, Asks, isWaiting } from '../../log/asks.js';
import {
  type ApprovalEntry,
  type DecisionEntry,
  type LogRecord,
  type RejectionEntry,
  subjectOf,
  workspaceOf,
} from '../../log/entries.js';
import { follower } from '../../log/lines.js';
import { withLogLock } from '../../log/lock.js';
import { findRecord } from '../../log/read.js';
import { aboutSubject } from '../../log/view/describe.js';
import { type PendingAsk, quoted } from './waiting.js';

const DAY_MS = 86_400_000;

export function loggedAsk(stateDir: string, record: AskRecord, tries: number = 1): PendingAsk {
  const { id, time, session } = record;
  const common = {
    id,
    time,
    workspace: workspaceOf(record) ?? '',
    waitsUntil: isWaiting(record) ? record.waitsUntil : undefined,
    reject: (({ by, reason }) => {
      whileOpen(stateDir, record, () =>
        appendRecord<RejectionEntry>(stateDir, { type: 'rejection', of: id, by, reason }),
      );
      return `Rejected ${id}.`;
    }) as PendingAsk['reject'],
  };
  if (record.type === 'connection-ask') {
    const { destination, of, workspace, waitsUntil: expires } = record;
    return {
      ...common,
      kind: 'connection',
      text: `connect to ${destination}`,
      more: { destination, of, session },
      details: () => [`A command in ${workspace} asks to connect to ${destination}, which is not on the allowlist.`],
      approve({ by }) {
        whileOpen(stateDir, record, () =>
          appendRecord<ApprovalEntry>(stateDir, { type: 'approval', of: id, by, expires }),
        );
        return `Approved for this command. For good: agint-guard allow host ${destination}`;
      },
    };
  }
  const { cwd, client, rules } = record;
  return {
    ...common,
    kind: 'command',
    text: aboutSubject(record),
    more: { ...subjectOf(record), cwd, session, client, rules: rules.map((rule) => rule.id), tries },
    details: () => commandDetails(record),
    approve({ by, lifetimeMs = DAY_MS }) {
      const { expires } = whileOpen(stateDir, record, () => grantApproval(stateDir, record, { by, lifetimeMs }));
      return `Approved once, in ${cwd}, until ${expires}.`;
    },
  };
}

function commandDetails(record: LogRecord<DecisionEntry>): string[] {
  const { cwd, client, session, shown, rules, redacted } = record;
  const from = [client && `from ${client}`, session && `session ${session}`].filter(Boolean).join(', ');
  const isCommand = 'command' in record;
  return [
    `In ${cwd}${from && ` (${from})`}:`,
    ...quoted(aboutSubject(record)),
    ...(isCommand && record.arguments ? ['With $0 and arguments:', ...quoted(shellLine(record.arguments))] : []),
    ...(isCommand && shown !== undefined ? ['As the client wrapped it:', ...quoted(record.command)] : []),
    ...(redacted ? [`Placeholders stand for ${counted(redacted, 'token')}, which the approval covers too.`] : []),
    ...rules.flatMap(({ id, reason, evidence }) => [
      `${id}: ${reason.trim()}`,
      ...evidence.map(({ resolved }) => `  ${resolved}`),
    ]),
  ];
}

/** Answers under the log's lock, so that of two answers only one counts. */
function whileOpen<T>(stateDir: string, { id, hash }: AskRecord, answer: () => T): T {
  const found = findRecord(stateDir, id);
  if (!found?.intact || found.record.hash !== hash)
    throw new Failure(`record ${id} was edited`, 'run: agint-guard log verify');
  // Most of the reading is done first, since the lock holds up every command.
  const newLines = follower(stateDir, found.at);
  const asks = new Asks().read(newLines());
  return withLogLock(stateDir, () => {
    const { record, settled, approval } = asks.read(newLines()).all.get(id) ?? {};
    if (settled)
      throw new Failure(
        `${id} is settled: it was ${settled}${asks.expiryOf(approval) ? ', and the approval has expired' : ''}`,
        'a new try makes a new ask, which `agint-guard asks` lists',
      );
    if (!record || (record.type === 'connection-ask' && !isWaiting(record))) throw new Failure(`${id} no longer waits`);
    return answer();
  });
}
