// What a command is told when git, in the sandbox, has not done to the host what it would have done there.
import { listed } from '../base/wording.js';

export function settingsNote(file: string, names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `The change of ${listed(names.toSorted(), 8)} lasts inside the sandbox only (edit-host-executed): the host's ${file} takes no ` +
      'setting that could run a program or redirect a fetch or push. The operator can make the same change there.',
  ];
}

export function waitingNote(file: string, names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `The change of ${listed(names.toSorted(), 8)} has not reached the host's ${file}, which is locked (${file}.lock) or cannot be ` +
      'written. It will be tried again with the next change.',
  ];
}

export function hooksNote(directory: string, names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `The change of ${listed(names.toSorted(), 8)} in ${directory} lasts inside the sandbox only (edit-host-executed): the host's ` +
      'git runs no hook that a command wrote. The operator can install it there.',
  ];
}

export const SIGNING_NOTE: string =
  'Git is set to sign, and the sandbox has no signing key: keys stay on the host. For an SSH key, the operator can set ' +
  'workspace_permissions.ssh_agent. Otherwise leave signing to them, or pass --no-gpg-sign if they agree.';

export function stepsNote(file: string): string {
  return (
    `The exec steps in ${file} work inside the sandbox only (edit-host-executed). ` +
    'Continue the rebase here: on the host they fail.'
  );
}
