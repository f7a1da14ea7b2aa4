// What a program is told to run or read by `NAME=value` settings and by variables.
import { wildcard } from '../../base/wildcard.js';
import type { Origin } from '../effect.js';
import { deeper, type Scope } from '../scope.js';
import { inSubshell, runInNewShell } from '../shell/scripts.js';
import { Input } from '../streams.js';
import { type Arguments, rolesByName, type Value } from './arguments.js';
import { applyRoles } from './roles.js';

// Ssh accepts a space in place of `=`.
const SETTING = /^([^=\s]+)[=\s](.*)/s;

export function followConfigured(parsed: Arguments, origin: Origin, scope: Scope): void {
  const { shell } = scope.walk;
  // A variable that the command did not assign is the operator's own choice.
  const variables = [...rolesByName(parsed.spec.variables)].filter(([name]) => shell.isAssigned(name));
  const values = [
    ...settingsOf(parsed),
    ...variables.map(([name, [role = 'text']]) => ({ role, field: { text: shell.value(name) ?? '', origin } })),
  ];
  if (values.length === 0) return;
  applyRoles({ ...parsed, spec: {}, values }, origin, scope);
  inSubshell({ ...deeper(scope), stdin: Input.unknown(), stdout: undefined }, (inner) => {
    // An editor that runs the same program must not be followed for ever.
    for (const [name] of variables) shell.unset(name);
    for (const { role, field } of values) if (role === 'script') runInNewShell(field, [], [], inner);
    return {};
  });
}

function settingsOf({ spec, values }: Arguments): Value[] {
  const given = values.filter(({ role }) => role === 'setting');
  return given.flatMap(({ field: { text: setting, origin } }) => {
    const [, name = '', value = ''] = SETTING.exec(setting) ?? [];
    return [...rolesByName(spec.settings)].flatMap(([listed, [role = 'text']]) => {
      const [pattern = '', mark = ''] = listed.split('=');
      const applies = wildcard(pattern, true)(name) && value.startsWith(mark);
      return applies ? [{ role, field: { text: value.slice(mark.length), origin } }] : [];
    });
  });
}
