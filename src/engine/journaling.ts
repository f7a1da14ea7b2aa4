// What makes a command, or a file tool's write, one that can be undone.
import { Failure, messageOf } from '../base/errors.js';
import { processClock } from '../base/processes.js';
import { listed, printable } from '../base/text.js';
import { realPath } from '../boundary/places.js';
import { toolEffects } from '../effects/tool-call.js';
import { requestDigest, takeApproval } from '../log/approvals.js';
import { liveFacts } from '../paths/live-facts.js';
import { type SandboxScope, treeOf, visibleTrees } from '../paths/trees.js';
import { hostView } from '../paths/view.js';
import type { RuleMatch, ToolSubject } from '../policy/verdict.js';
import type { CommandOrigin } from '../sandbox/monitor/protocol.js';
import type { FileRules } from '../sandbox/monitor/rules.js';
import type { SandboxRequest } from '../sandbox/request.js';
import { diskOf, prune } from '../undo/prune.js';
import { Recorder } from '../undo/recorder.js';
import { settingsOf } from '../undo/settings.js';
import { digestOfBytes } from '../undo/state.js';
import { Store } from '../undo/store.js';
import { beginTool, digestOfLine, endTools } from '../undo/tools.js';
import { check } from './check.js';
import type { Guard } from './guard.js';
import { logDecision } from './judge.js';
import type { ParentCommand } from './supervise.js';
import { toolLines, toolWrites } from './tool-writes.js';

const CANNOT_KEEP: Omit<RuleMatch, 'evidence'> = {
  id: 'destroy-without-undo',
  code: 'DESTROY_WITHOUT_UNDO',
  action: 'ask',
  reason: 'The file cannot be kept for undo, since the store has no room for it or cannot be written.',
  advice: 'Ask the operator to approve this, to make room, or to list its directory in undo.rebuildable.',
};

const isOn = ({ boundary }: Pick<SandboxScope, 'boundary'>): boolean =>
  boundary.undo.snapshots !== 'off' && process.platform === 'linux';
const isJournaled = (scope: SandboxScope): boolean => isOn(scope) && scope.profile === 'workspace' && !scope.readOnly;

/** Before a command. Gives what to tell it, or throws if it could not be undone and the boundary requires that. */
export function prepareJournal(guard: Guard): string {
  if (!isJournaled(guard)) return '';
  return withStore(guard, (store) => {
    const settings = settingsOf(guard.boundary, guard.places);
    endTools(store, settings);
    // What the last command removed to make room has to go now.
    if (diskOf(store).isNearlyFull) prune(store, settings, false);
  });
}

/** The same before a client's tool runs. */
export function journalTool(guard: Guard, subject: ToolSubject, id: string): string {
  const { boundary, cwd, places } = guard;
  const facts = liveFacts(places, hostView(places), { cwd, variables: { HOME: places.hostHome } });
  const trees = visibleTrees(boundary, places, 'workspace').map((tree) => ({ ...tree, path: realPath(tree.path) }));
  const paths = toolEffects(subject.tool, subject.input, { cwd, facts })
    .flatMap((effect) =>
      effect.kind === 'file' && (effect.access === 'write' || effect.access === 'remove') ? realPath(effect.path) : [],
    )
    .filter((path) => treeOf(trees, path)?.writable);
  if (!isOn(guard) || paths.length === 0) return '';
  return withStore(guard, (store) => {
    const digests = toolWrites(guard, subject).map(({ path, content }) => [path, digestOfBytes(content)]);
    const author = { id, session: guard.session ?? undefined };
    const lines = digests.length < paths.length ? toolLines(subject).map(digestOfLine) : [];
    const told = { expected: Object.fromEntries(digests), lines };
    const unkept = beginTool(store, settingsOf(boundary, places), author, paths, told);
    if (unkept.length > 0) throw new Failure(`there is no room for ${listed(unkept, 3)}`);
  });
}

function withStore({ boundary, places }: Guard, use: (store: Store) => void): string {
  try {
    const store = Store.of(places);
    store.open(true);
    use(store);
    return '';
  } catch (error) {
    const cause = `the undo store cannot be written: ${messageOf(error)}`;
    if (boundary.undo.snapshots === 'required')
      throw new Failure(`nothing was run, because ${cause}`, 'mend that, or set undo.snapshots to on');
    return `agint-bash: note: this cannot be undone (undo.snapshots), because ${printable(cause)}\n`;
  }
}

export function recorderFor(request: SandboxRequest, rules: FileRules): Recorder | undefined {
  const { boundary, places, commands } = request;
  return commands && isJournaled(request)
    ? new Recorder(Store.of(places), settingsOf(boundary, places), commands, rules)
    : undefined;
}

/** `isOneOfMany` if it goes to a shell that lasts. */
export function commandOrigins(
  guard: Guard,
  { permit, client, shell }: ParentCommand,
  isOneOfMany: boolean,
): CommandOrigin[] {
  if (!permit) return [];
  const { subject, judgement } = permit;
  let answer: { refusal?: string } | undefined;
  // The request is named by the first file, since a client's preamble differs on every try.
  const ask = (path: string): { refusal?: string } => {
    const { stateDir } = guard.places;
    const request = requestDigest(stateDir, { command: CANNOT_KEEP.id, arguments: [path] }, guard.cwd, guard.profile);
    const approval = takeApproval(stateDir, request, [CANNOT_KEEP.id]);
    const evidence = [
      { start: 0, end: 0, words: path, resolved: `may destroy ${path}, and any other file that cannot be kept` },
    ];
    const verdict = { decision: 'ask' as const, rules: [{ ...CANNOT_KEEP, evidence }] };
    const checked = { ...check(guard, subject, shell), verdict };
    const { id } = logDecision(guard, subject, { client, parent: judgement.record }, checked, { request, approval });
    const refusal = `${path} was not changed, since it cannot be kept for undo (${CANNOT_KEEP.id}). The operator can run: agint-guard approve ${id}`;
    return approval ? {} : { refusal };
  };
  const askToDestroy = (path: string): string | undefined => {
    answer ??= ask(path);
    return answer.refusal;
  };
  return [
    {
      id: judgement.record,
      session: guard.session ?? undefined,
      since: isOneOfMany ? processClock() : undefined,
      askToDestroy,
    },
  ];
}
