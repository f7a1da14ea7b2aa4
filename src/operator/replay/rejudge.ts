// Judges a recorded decision again through decide(), from the facts in its record. Nothing here looks at a workspace.
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/failure.js';
import { Results } from '../../base/results.js';
import { widenedSource } from '../../boundary/allowances.js';
import { compileBoundary, parseRetainedBoundary } from '../../boundary/compile.js';
import type { Facts } from '../../boundary/facts.js';
import { WORKSPACE_BOUNDARY } from '../../boundary/load.js';
import { MissingFact } from '../../boundary/recorded-facts.js';
import type { Boundary } from '../../boundary/schema.js';
import { readSource, SHIPPED_BOUNDARY, type Source } from '../../boundary/source.js';
import { retainedBoundary } from '../../log/boundaries.js';
import { type DecisionEntry, type LogRecord, SUBJECT_KEYS, subjectOf } from '../../log/entries.js';
import { ruleBehindChange } from '../../log/view/summary.js';
import { decide } from '../../policy/decide.js';
import { buildPolicy, type Policy, type Rule } from '../../policy/policy.js';
import { type Decision, ROUTE_RULE, type RuleMatch, type Verdict } from '../../policy/verdict.js';
import { upgradedFacts } from './by-text.js';

type DecisionRecord = LogRecord<DecisionEntry>;

/** A verdict that is not the recorded one, or cannot be had. */
export interface VerdictChange {
  now: Decision | 'undecidable';
  /** The rule that makes the difference, or that lacks a fact. Empty if no one rule is the cause. */
  rule: string;
  rules: RuleMatch[];
  /** Why it is undecidable. */
  reason?: string;
  /** The record lacks a fact that this release asks for, so its text was taken at face value. */
  byText?: true;
}

const MOST_REMEMBERED = 200;

export class Rejudge {
  /** How many decisions were judged by their text, whether or not that changed them. */
  judgedByText = 0;
  readonly #retained = new Results<Boundary | Error>(MOST_REMEMBERED);
  readonly #candidates = new Results<Boundary | Error>(MOST_REMEMBERED);
  readonly #policies = new Results<Policy | Error>(MOST_REMEMBERED);

  /** Without a candidate, each record is judged under the boundary that it names. */
  constructor(
    private readonly stateDir: string,
    private readonly candidate?: Source,
  ) {
    if (candidate) this.#candidates.get('', () => compileBoundary(candidate).boundary);
  }

  changeOf(record: DecisionRecord): VerdictChange | undefined {
    if (record.rules[0]?.id === ROUTE_RULE) return undefined;
    const cut = [...SUBJECT_KEYS, 'facts'].find((key) => record.cut?.[key]);
    if (cut) return undecidable('', `the record was too large, and its ${cut} was cut`);
    try {
      let byText = false;
      const facts = upgradedFacts(
        record,
        () => [this.#policyOf(record), this.#shippedPolicy(record)],
        () => (byText = true),
      );
      const change = this.#compare(record, facts, this.candidate);
      // If the placeholders alone change the verdict, the change says nothing about the boundary.
      if (change && record.redacted && (!this.candidate || this.#compare(record, facts))) {
        return undecidable('', change.reason ?? 'the verdict depends on text that was redacted');
      }
      if (!byText || change?.now === 'undecidable') return change;
      this.judgedByText++;
      return change && { ...change, byText };
    } catch (error) {
      return undecidable('', error instanceof MissingFact ? lacks(error) : messageOf(error));
    }
  }

  #compare(record: DecisionRecord, facts: Facts, candidate?: Source): VerdictChange | undefined {
    const { verdict, blind } = decideDespiteMissingFacts(this.#policyOf(record, candidate), record, facts);
    const decisive = blind.find(({ rule }) => couldTighten(rule, verdict.decision));
    if (decisive) return undecidable(decisive.rule.id, lacks(decisive.missing));
    if (verdict.decision === record.decision) return undefined;
    return { now: verdict.decision, rule: ruleBehindChange(brief(record), brief(verdict)), rules: verdict.rules };
  }

  #policyOf(record: DecisionRecord, candidate?: Source): Policy {
    const boundary = candidate ? this.#candidateFor(record, candidate) : this.#boundaryOf(record);
    const key = JSON.stringify([candidate ? [record.tightening, record.widening] : record.boundary, record.places]);
    const policy = remembered(this.#policies, key, () => buildPolicy(boundary, record.places));
    return record.redacted ? withRecordedMatches(policy, record, boundary, this.#boundaryOf(record)) : policy;
  }

  /** Today's defaults, less the rules that the operator had turned off: to turn one on is their own change. */
  #shippedPolicy(record: DecisionRecord): Policy {
    return remembered(this.#policies, JSON.stringify([SHIPPED_BOUNDARY, record.boundary, record.places]), () => {
      const { boundary } = compileBoundary(readSource(SHIPPED_BOUNDARY));
      return buildPolicy({ ...boundary, disabled_rules: this.#boundaryOf(record).disabled_rules }, record.places);
    });
  }

  #boundaryOf({ boundary }: DecisionRecord): Boundary {
    return remembered(this.#retained, boundary, () => parseRetainedBoundary(this.#read(boundary)));
  }

  /** The candidate takes the operator's place, so the allowances and the workspace's file of that time apply to it. */
  #candidateFor({ tightening = '', widening = '', places }: DecisionRecord, candidate: Source): Boundary {
    const path = join(places.workspace, WORKSPACE_BOUNDARY);
    const hash = tightening && path !== candidate.path ? tightening : '';
    const compile = (): Boundary => {
      const top = widening ? widenedSource(candidate, this.#read(widening), this.stateDir) : candidate;
      const read = (file: string): Source => (file === candidate.path ? candidate : readSource(file));
      return compileBoundary(top, hash ? { path, text: this.#read(hash), isRetained: true } : undefined, read).boundary;
    };
    return remembered(this.#candidates, hash || widening ? `${hash} ${widening}` : '', compile);
  }

  #read(hash: string): string {
    const text = retainedBoundary(this.stateDir, hash);
    if (text === undefined) throw new Error(`the retained boundary ${hash.slice(0, 12)} is missing or altered`);
    return text;
  }
}

/** A rule that lacks a fact is set aside, since another may settle the verdict without it. */
function decideDespiteMissingFacts(
  policy: Policy,
  record: DecisionRecord,
  facts: Facts,
): { verdict: Verdict; blind: { rule: Rule; missing: MissingFact }[] } {
  const situation = { cwd: record.cwd, profile: record.profile, facts };
  const blind: { rule: Rule; missing: MissingFact }[] = [];
  const tolerant = (rule: Rule): Rule => ({
    ...rule,
    match(scene) {
      try {
        return rule.match(scene);
      } catch (missing) {
        if (!(missing instanceof MissingFact)) throw missing;
        blind.push({ rule, missing });
        return [];
      }
    },
  });
  try {
    return { verdict: decide(policy, subjectOf(record), situation), blind };
  } catch (error) {
    if (!(error instanceof MissingFact)) throw error;
    return { verdict: decide({ ...policy, rules: policy.rules.map(tolerant) }, subjectOf(record), situation), blind };
  }
}

/** An operator's rule may look at a token's own text. If the rule is unchanged, what it found at the time stands. */
function withRecordedMatches(policy: Policy, record: DecisionRecord, now: Boundary, then: Boundary): Policy {
  const unchanged = now.rules.filter((rule) => then.rules.some((old) => isDeepStrictEqual(old, rule)));
  const wasInForce = (id: string): boolean =>
    unchanged.some((rule) => rule.id === id) && !then.disabled_rules.includes(id);
  const recorded =
    (id: string): Rule['match'] =>
    () =>
      record.rules.find((rule) => rule.id === id)?.evidence ?? [];
  const rules = policy.rules.map((rule) => (wasInForce(rule.id) ? { ...rule, match: recorded(rule.id) } : rule));
  return { ...policy, rules };
}

function couldTighten({ action }: Rule, decision: Decision): boolean {
  return action === 'deny' ? decision !== 'deny' : action === 'ask' && decision === 'allow';
}

function brief({ decision, rules }: Verdict): { decision: Decision; rules: string[] } {
  return { decision, rules: rules.map(({ id }) => id) };
}

function lacks({ message }: MissingFact): string {
  return `the record lacks the fact "${message}"`;
}

function undecidable(rule: string, reason: string): VerdictChange {
  return { now: 'undecidable', rule, rules: [], reason };
}

/** Failures are remembered too: a missing boundary is looked for once, not once for each record. */
function remembered<T>(results: Results<T | Error>, key: string, make: () => T): T {
  const known = results.get(key, () => {
    try {
      return make();
    } catch (error) {
      return error as Error;
    }
  });
  if (known instanceof Error) throw known;
  return known;
}
