// What the log shows to have been refused, and the setting that would allow each.
import { isIP } from 'node:net';
import { basename } from 'node:path';
import { Failure } from '../../base/failure.js';
import { ALLOWANCE_KEYS, type Allowance, type AllowanceKind } from '../../boundary/allowances.js';
import { parseAllowlist, withoutBrackets } from '../../boundary/allowlist.js';
import { PathSet } from '../../boundary/path-set.js';
import { ruleDefinitions } from '../../boundary/rule-definitions.js';
import {
  type DecisionEntry,
  isConnection,
  isDecision,
  isOutcome,
  type LogRecord,
  workspaceOf,
} from '../../log/entries.js';
import { aboutSubject } from '../../log/view/describe.js';
import type { Row } from '../../log/view/rows.js';
import { classifyAddress } from '../../network/addresses.js';
import type { RuleMatch } from '../../policy/verdict.js';
import { type AllowContext, boundaryValue, requireOpenable } from './values.js';

/** Either an entry for a list of the boundary, or why none is offered. */
export type Remedy = { key: readonly string[]; value: Allowance['value'] } | { closed: string };

export interface PastRefusal {
  remedy: Remedy;
  /** The record that shows it, and the command if that is known. */
  record: LogRecord;
  command?: string;
}

const DETACH_KEY = ['hard_constraints', 'detached_processes', 'allow'];

export function* refusalsIn({ record, outcome, connections }: Row, live: AllowContext): Generator<PastRefusal> {
  const command = isDecision(record) ? aboutSubject(record) : undefined;
  // Paths are judged as in the workspace where they were refused.
  const context = { ...live, places: { ...live.places, workspace: workspaceOf(record) ?? live.places.workspace } };
  for (const connection of isConnection(record) ? [record] : connections) {
    const { decision, missingEntry } = connection;
    if (decision === 'deny' && missingEntry)
      yield { remedy: forHost(missingEntry, context), record: connection, command };
  }
  for (const { kind, value } of (isOutcome(record) ? record : outcome)?.lacked ?? []) {
    if (kind !== 'credential' && Object.hasOwn(ALLOWANCE_KEYS, kind))
      yield { remedy: allowing(kind, String(value), context), record, command };
  }
  if (!isDecision(record) || record.decision !== 'deny') return;
  const denials = record.rules.filter(({ action }) => action === 'deny');
  // A command that also crossed a red line is no evidence of what ordinary work needs.
  const redLines = denials.filter(({ id }) => ruleDefinitions.some((rule) => rule.id === id && rule.red_line));
  for (const { id } of redLines) yield { remedy: { closed: `${id}: a red line` }, record, command };
  for (const rule of redLines.length > 0 ? [] : denials) {
    for (const remedy of forRule(rule, record, context)) yield { remedy, record, command };
  }
}

function forRule({ id, evidence }: RuleMatch, { places }: DecisionEntry, context: AllowContext): Remedy[] {
  if (id === 'bash-read-secret') {
    const secrets = new PathSet(context.boundary.hard_constraints.secrets.paths, {
      ...context.places,
      workspace: places.workspace,
    });
    const paths = evidence.map(({ resolved }) => resolved.slice(resolved.indexOf('/')));
    // No exception reaches into a secret directory, so the directory itself is named.
    return paths
      .flatMap((path) => secrets.covering(path, () => true).slice(0, 1))
      .map((path) => allowing('secret', path, context));
  }
  if (id === 'bash-detach-process') {
    const programs = evidence.map(({ resolved }) => basename(resolved.split(' ')[1] ?? ''));
    const known = programs.filter(
      (program, index) => /^[\w.+-]+$/.test(program) && !evidence[index]?.resolved.includes('cannot be known'),
    );
    if (known.length > 0) return known.map((value) => ({ key: DETACH_KEY, value }));
  }
  return [{ closed: `${id}: no single entry opens just this; change the rule if it is wrong` }];
}

/** Whether an entry of the allowlist is an address that is never offered. */
export function isSpecialAddress(entry: string): boolean {
  const address = withoutBrackets(parseAllowlist([entry])[0]?.host ?? '');
  return isIP(address) !== 0 && ['link-local', 'reserved'].includes(classifyAddress(address));
}

function forHost(entry: string, context: AllowContext): Remedy {
  return isSpecialAddress(entry)
    ? { closed: `${entry}: cloud metadata services live at such addresses` }
    : allowing('host', entry, context);
}

function allowing(kind: AllowanceKind, given: string, context: AllowContext): Remedy {
  if (/REDACTED_/i.test(given)) return { closed: `${given}: its name holds a token` };
  try {
    requireOpenable(kind, given, context);
    return { key: ALLOWANCE_KEYS[kind], value: boundaryValue(kind, given, context, false) };
  } catch (error) {
    if (error instanceof Failure) return { closed: error.message };
    throw error;
  }
}
