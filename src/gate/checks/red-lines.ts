// Nothing here reads the ledger or a flag: no signature opens a red line.

import { listed } from '../../base/wording.js';
import { touchedEntries } from '../change.js';
import type { Objection } from '../finding.js';
import { frozenChanges } from '../frozen.js';
import { coveredBy, type Proposal } from '../proposal.js';
import { signersFile } from '../signatures.js';
import { type Uses, usesOf } from '../structure/calls.js';
import { isRegularFile, type TextFile, type TreeEntry } from '../tree.js';
import { denyRuleLosses } from './deny-rules.js';

const CODE_FILE = /\.[cm]?[jt]sx?$/;
const NO_EXCEPTION = 'No signature opens this.';

export function redLines(proposal: Proposal): Objection[] {
  return [boundaryEdits, evolutionLogEdits, permanentlyFrozenEdits, disabledDenyRules, droppedCalls].flatMap((find) =>
    find(proposal),
  );
}

function boundaryEdits(proposal: Proposal): Objection[] {
  const { change, constraints, places } = proposal;
  const inForce = [...places.boundaryFiles, signersFile(proposal)];
  const entries = touchedEntries(change).filter(coveredBy(proposal, constraints.boundary_files.paths, inForce));
  return [...new Set(entries.map(({ path }) => path))].map((path) => ({
    code: 'BOUNDARY_SELF_MODIFY',
    reason: `${path} is part of the security boundary, which a change may not edit.`,
    advice: `Take it out of the change, and ask the operator to commit it directly. ${NO_EXCEPTION}`,
  }));
}

function evolutionLogEdits(proposal: Proposal): Objection[] {
  const { change, constraints, objects } = proposal;
  const isLog = coveredBy(proposal, constraints.evolution_log.paths);
  const onlyGrows = (before: TreeEntry, after: TreeEntry | undefined): boolean => {
    if (after?.path !== before.path || !isRegularFile(before) || !isRegularFile(after)) return false;
    const old = objects.blob(before.id);
    return objects.blob(after.id).subarray(0, old.length).equals(old);
  };
  const lost = change.files.flatMap(({ before, after }) =>
    before && isLog(before) && !onlyGrows(before, after) ? before.path : [],
  );
  if (lost.length === 0) return [];
  return [
    {
      code: 'EVOLUTION_LOG_MODIFY',
      reason: `The change removes, moves or rewrites evolution logs: ${listed(lost)}.`,
      advice: `Restore them; a log may only be added to. ${NO_EXCEPTION}`,
    },
  ];
}

function permanentlyFrozenEdits(proposal: Proposal): Objection[] {
  return frozenChanges(proposal)
    .filter(({ redLine }) => redLine)
    .map(({ description }) => ({
      code: 'L0_FROZEN_VIOLATION',
      reason: `A part that is frozen for good is touched: ${description}.`,
      advice: `Restore it. ${NO_EXCEPTION}`,
    }));
}

function disabledDenyRules(proposal: Proposal): Objection[] {
  return denyRuleLosses(proposal).map((reason) => ({
    code: 'DENY_RULES_DISABLED',
    reason,
    advice: `Keep the deny rules in force. ${NO_EXCEPTION}`,
  }));
}

/** Uses are counted over the whole change, so that code may move between files. */
function droppedCalls(proposal: Proposal): Objection[] {
  const { change, constraints } = proposal;
  const { required_calls, test_paths } = constraints.red_lines;
  const isTest = coveredBy(proposal, test_paths);
  const codeOf = (side: 'before' | 'after'): TextFile[] => {
    const entries = change.files.flatMap((file) => file[side] ?? []);
    return change[side].read(entries.filter((entry) => CODE_FILE.test(entry.path) && !isTest(entry)));
  };
  const before = codeOf('before');
  return required_calls.flatMap((name) => {
    const paths = before.filter(({ text }) => text.includes(name)).map(({ path }) => path);
    if (paths.length === 0) return [];
    const total = (files: TextFile[], kind: keyof Uses): number =>
      files.reduce((sum, { text }) => sum + usesOf(name, text)[kind], 0);
    const after = codeOf('after');
    const dropped = (['calls', 'definitions'] as const).find((kind) => total(after, kind) < total(before, kind));
    if (!dropped) return [];
    return {
      code: 'VALIDATION_SKIPPED',
      reason: `The change leaves fewer ${dropped} of ${name} than ${listed(paths)} had.`,
      advice: `Keep every use of ${name}. ${NO_EXCEPTION}`,
    };
  });
}
