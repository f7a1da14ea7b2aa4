// Every wall has a sign: the notes on what a command reached for that the host has and the sandbox does not.
import { messageOf } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { listed } from '../../base/wording.js';
import type { CommandSubject } from '../../policy/verdict.js';
import type { SandboxOutcome } from '../../sandbox/request.js';
import type { Checked } from '../check.js';
import type { Guard } from '../guard.js';
import { loginWalls } from './logins.js';
import { networkWalls, portWalls } from './network.js';
import { pathWalls } from './paths.js';
import { programWalls } from './programs.js';
import { variableWalls } from './variables.js';
import { type Evidence, reported, type Wall } from './wall.js';

const MOST_OF_A_KIND = 3;
/** In a longer script, the later programs and files get a note only if a call of theirs was seen to fail. */
const MOST_EFFECTS = 5000;
const LONGEST_NOTE = 1000;
const TRACING = ['ptrace', 'process_vm_readv'];

export function wallsMet(
  guard: Guard,
  { command }: CommandSubject,
  checked: Checked,
  outcome: SandboxOutcome,
): { message: string; lacked: NonNullable<Wall['lacked']>[] } {
  const { runs, files } = checked.scene;
  const scene = { ...checked.scene, runs: runs.slice(0, MOST_EFFECTS), files: files.slice(0, MOST_EFFECTS) };
  const evidence = { ...checked, scene, guard, command, outcome, failed: outcome.status !== 0 };
  // The command has run, so its record and its status must stand.
  const tryTo = (find: (evidence: Evidence) => Wall[]): Wall[] => {
    try {
      return find(evidence);
    } catch (error) {
      return [{ text: `The walls that the command met could not all be found: ${messageOf(error)}` }];
    }
  };
  const finders = [
    programWalls,
    pathWalls,
    variableWalls,
    loginWalls,
    portWalls,
    networkWalls,
    callWalls,
    privilegeWalls,
  ];
  const walls = (guard.profile === 'eval' ? [] : finders).flatMap((find) =>
    [...new Map(tryTo(find).map((wall) => [wall.text, wall])).values()].slice(0, MOST_OF_A_KIND),
  );
  return {
    message: walls.map(({ text }) => `agint-bash: note: ${printable(text, LONGEST_NOTE)}\n`).join(''),
    lacked: walls.flatMap(({ lacked }) => lacked ?? []),
  };
}

function callWalls(evidence: Evidence): Wall[] {
  const { guard, failed } = evidence;
  const refused = reported(evidence, 'call');
  const walls: Wall[] = [];
  if (refused.some((call) => TRACING.includes(call)) && !guard.boundary.workspace_permissions.debugging) {
    walls.push({ text: 'The sandbox refused ptrace. The operator can set workspace_permissions.debugging to true.' });
  }
  // Programs try for a namespace in passing, and go on without.
  const others = failed ? refused.filter((call) => !TRACING.includes(call)) : [];
  if (others.length > 0) {
    walls.push({
      text: `The sandbox refuses ${listed([...new Set(others)])}, and no setting allows it. The operator must run this outside.`,
    });
  }
  return walls;
}

function privilegeWalls(evidence: Evidence): Wall[] {
  return reported(evidence, 'privilege').map((path) => ({
    text: `${path} may not be set-user-ID or set-group-ID: another user could run it with this user's rights.`,
  }));
}
