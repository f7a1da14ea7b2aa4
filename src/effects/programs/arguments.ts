// Sorts a program's arguments into options and operands, as getopt would, and gives each value its role.
import type { Field } from '../scope.js';
import { lookUp, type Role, type Spec } from './table.js';

export interface Value {
  role: Role;
  field: Field;
}

export interface Arguments<T extends Field = Field> {
  /** With the subcommand's and the options' changes applied. */
  spec: Spec;
  subcommand?: string;
  /** Each option that was given, with its last value. */
  flags: Map<string, string>;
  operands: T[];
  /** The values of options and the operands, in order. */
  values: Value[];
}

const roleIndexes = new WeakMap<object, Map<string, Role[]>>();
const NO_NAMES = {};

/** Turns a list of names under their roles into the roles of each name. */
export function rolesByName(table: Record<string, string> = NO_NAMES): Map<string, Role[]> {
  let index = roleIndexes.get(table);
  if (!index) {
    const entries = Object.entries(table);
    index = new Map(
      entries.flatMap(([roles, names]) => names.split(' ').map((name) => [name, roles.split(' ') as Role[]])),
    );
    roleIndexes.set(table, index);
  }
  return index;
}

export function rolesOf(option: string, { options }: Spec): Role[] | undefined {
  return rolesByName(options).get(option);
}

export function parseArguments<T extends Field>(spec: Spec, args: T[]): Arguments<T> {
  const parsed: Arguments<T> = { spec, flags: new Map(), operands: [], values: [] };
  const places: number[] = [];
  let optionsEnded = false;
  for (let at = 0; at < args.length; at++) {
    const field = args[at] as T;
    const { text } = field;
    const { subcommands, ordered, operands, leading = [], bareOptions, final, patterns } = parsed.spec;
    if (!optionsEnded && text === '--') {
      optionsEnded = true;
      parsed.flags.set(text, '');
    } else if ((!optionsEnded && isOption(text, parsed.spec)) || (at === 0 && bareOptions)) {
      at = readOption(text, args, at, parsed);
      if (patterns?.split(' ').includes(text)) while (args[at + 1]?.text.startsWith('-') === false) at++;
      optionsEnded = final?.split(' ').some((option) => parsed.flags.has(option)) ?? false;
    } else if (subcommands && parsed.operands.length === 0) {
      parsed.subcommand ??= text;
      const { subcommands: _, ...inherited } = parsed.spec;
      parsed.spec = { ...inherited, ...lookUp(subcommands, text) };
    } else {
      parsed.operands.push(field);
      places.push(parsed.values.push({ role: 'text', field }) - 1);
      if (ordered || (operands === 'command' && parsed.operands.length > leading.length)) optionsEnded = true;
    }
  }

  for (const [names, changes] of parsed.flags.size > 0 ? Object.entries(parsed.spec.when ?? {}) : []) {
    if (isGiven(names, parsed.flags)) parsed.spec = { ...parsed.spec, ...changes };
  }
  const { leading = [], operands = 'text', last } = parsed.spec;
  for (const [index, place] of places.entries()) {
    const isLast = last !== undefined && index === places.length - 1 && index > 0;
    (parsed.values[place] as Value).role = leading[index] ?? (isLast ? last : operands);
  }
  return parsed;
}

function isGiven(names: string, flags: Map<string, string>): boolean {
  const abbreviations = [...flags.keys()].filter((flag) => flag.startsWith('--') && flag.length > 3);
  return names.split(' ').some((name) => flags.has(name) || abbreviations.some((flag) => name.startsWith(flag)));
}

function isOption(text: string, spec: Spec): boolean {
  if (text.startsWith('-')) return text.length > 1 || rolesOf(text, spec) !== undefined;
  if (text.startsWith('+')) return spec.handler === 'shell';
  return rolesOf(text.slice(0, text.indexOf('=') + 1), spec) !== undefined;
}

/** Reads the option at `at` with its values, and returns the index of the last argument that it used. */
function readOption(text: string, args: Field[], at: number, parsed: Arguments): number {
  const { spec, flags, values } = parsed;
  const { origin } = args[at] as Field;
  let used = at;
  const take = (option: string, roles: Role[], joined?: string): void => {
    flags.set(option, '');
    for (const [index, role] of roles.entries()) {
      const field = index === 0 && joined !== undefined ? { text: joined, origin } : args[++used];
      if (!field) return;
      flags.set(option, field.text);
      values.push({ role, field });
    }
  };

  const equals = text.indexOf('=');
  const name = equals === -1 ? text : text.slice(0, equals);
  const joined = equals === -1 ? undefined : text.slice(equals + 1);
  const roles = name.length === 2 && joined ? undefined : rolesOf(name, spec);
  const keyword = rolesOf(`${name}=`, spec);
  if (keyword && joined !== undefined) take(name, keyword, joined);
  else if (roles) take(name, roles, joined);
  else if (spec.operands === 'any' && /^-[a-zA-Z]\//.test(text))
    take(text.slice(0, 2), rolesOf(text.slice(0, 2), spec) ?? ['any'], text.slice(2));
  else if (text.startsWith('--') || spec.singleDash) {
    take(name, joined === undefined ? [] : [(spec.operands ?? 'text') === 'text' ? 'text' : 'any'], joined);
  } else {
    const sign = /^[-+]/.exec(text)?.[0];
    for (let index = sign ? 1 : 0; index < text.length; index++) {
      const option = `${sign ?? '-'}${text[index]}`;
      const [letterRoles, rest] = [rolesOf(option, spec), text.slice(index + 1)];
      if (spec.joined?.split(' ').includes(option)) flags.set(option, rest);
      else {
        take(option, letterRoles ?? [], sign && rest ? rest : undefined);
        if (!letterRoles || !sign) continue;
      }
      break;
    }
  }
  return used;
}
