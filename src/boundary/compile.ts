// From YAML to a validated Boundary. This loads yaml and zod; load.ts caches the result so that commands need not.
import { dirname, resolve } from 'node:path';
import { messageOf } from '../base/failure.js';
import { type Layer, parseLayer, type Settings, validate } from './layer.js';
import { extend, tighten } from './merge.js';
import { didYouMean } from './nearest.js';
import { realPath } from './places.js';
import { precompiled } from './precompiled.js';
import { ruleDefinitions } from './rule-definitions.js';
import { type Boundary, boundarySchema, type UserRule } from './schema.js';
import { checkSlips } from './slips.js';
import { readSource, SHIPPED_BOUNDARY, type Source } from './source.js';
import { compileUserPattern } from './user-pattern.js';

type Reader = (path: string) => Source;

export interface CompiledBoundary {
  boundary: Boundary;
  /** The operator's file and those that it extends. */
  sources: Source[];
}

/** The Boundary that a text stands for, tightened by a workspace's file if one is given. `read` follows `extends`. */
export function compileBoundary(
  source: Source,
  tightening?: Source & { isRetained?: boolean },
  read: Reader = readSource,
): CompiledBoundary {
  const sources: Source[] = [];
  const boundary = compileChain(source, sources, read);
  if (!tightening) return { boundary, sources };
  const layer = parseLayer(tightening);
  if (!tightening.isRetained) checkSlips(layer);
  checkRules(layer);
  return { boundary: validate(boundarySchema, tighten(boundary, layer), layer.mistake), sources };
}

function compileChain(source: Source, sources: Source[], read: Reader): Boundary {
  sources.push(source);
  const json = precompiled(source);
  if (json) return JSON.parse(json);
  const layer = parseLayer(source);
  checkSlips(layer);
  checkRules(layer);
  let base: Settings = { version: 1 };
  if (layer.extends !== undefined) {
    const path =
      layer.extends === 'default' ? SHIPPED_BOUNDARY : realPath(resolve(dirname(source.path), layer.extends));
    if (sources.some((seen) => seen.path === path))
      throw layer.mistake(['extends'], 'the files extend each other in a circle');
    base = compileChain(readExtended(path, layer, read), sources, read);
  }
  if (typeof layer.settings.shadow === 'string')
    layer.settings.shadow = resolve(dirname(source.path), layer.settings.shadow);
  const boundary = validate(
    boundarySchema,
    extend(base, layer),
    layer.mistake,
    'add it, or start the file with `extends: default`',
  );
  checkDisabledRules(boundary, layer);
  if (source.path !== SHIPPED_BOUNDARY) checkRedLines(boundary, layer);
  return boundary;
}

function readExtended(path: string, layer: Layer, read: Reader): Source {
  try {
    return read(path);
  } catch (error) {
    throw layer.mistake(
      ['extends'],
      messageOf(error),
      'write `extends: default`, or the path of a boundary that only you can write',
    );
  }
}

function checkRules(layer: Layer): void {
  const taken = new Set(ruleDefinitions.map(({ id }) => id));
  for (const [index, rule] of ((layer.settings.rules ?? []) as UserRule[]).entries()) {
    const mistake = (key: keyof UserRule, cause: string, fix?: string): Error =>
      layer.mistake(['rules', index, key], cause, fix);
    if (taken.has(rule.id)) throw mistake('id', `another rule is already named ${rule.id}`);
    taken.add(rule.id);

    const structural = (['program', 'subcommand', 'arguments', 'unless_arguments', 'paths', 'access'] as const).find(
      (key) => rule[key],
    );
    if (rule.pattern === undefined) {
      if (!rule.program && !rule.paths && !rule.tool)
        throw mistake('id', 'a rule needs a program, paths, a pattern or a tool');
      if (rule.flags) throw mistake('flags', 'flags need a pattern');
      if (rule.access && !rule.paths) throw mistake('access', 'access needs paths');
      if (!rule.program && structural && structural !== 'paths')
        throw mistake(structural, `${structural} needs a program`);
      continue;
    }
    if (structural) throw mistake(structural, `a rule has either a pattern or ${structural}, not both`);
    try {
      compileUserPattern(rule.pattern, rule.flags);
    } catch (error) {
      throw mistake(
        'pattern',
        messageOf(error),
        'patterns run in linear time, so they have no lookaround or backreferences',
      );
    }
  }
}

function checkDisabledRules({ disabled_rules, rules }: Boundary, layer: Layer): void {
  for (const id of disabled_rules) {
    const generated = ruleDefinitions.find((rule) => rule.id === id);
    if (generated && (generated.red_line || !(generated.constraint || generated.optional))) {
      throw layer.mistake(['disabled_rules'], `${id} is a red line and cannot be turned off`);
    }
    const ids = [...ruleDefinitions, ...rules].map((rule) => rule.id);
    if (!ids.includes(id)) throw layer.mistake(['disabled_rules'], `no rule is named ${id}${didYouMean(id, ids)}`);
  }
}

let shipped: Boundary | undefined;

function checkRedLines(boundary: Boundary, layer: Layer): void {
  shipped ??= compileChain(readSource(SHIPPED_BOUNDARY), [], readSource);
  for (const { id, constraint, red_line, added_paths = [] } of ruleDefinitions) {
    if (!red_line || !constraint) continue;
    const pathsIn = ({ hard_constraints }: Boundary): string[] =>
      (hard_constraints[constraint] as { paths: string[] }).paths;
    pathsIn(boundary).push(...added_paths.filter((path) => !pathsIn(boundary).includes(path)));
    const dropped = pathsIn(shipped).find((path) => !pathsIn(boundary).includes(path));
    if (dropped)
      throw layer.mistake(['hard_constraints', constraint, 'paths'], `${id} is a red line, so ${dropped} must stay`);
  }
}

/** Reads a complete boundary that the log retained. It was checked against the red lines of its own day. */
export function parseRetainedBoundary(json: string): Boundary {
  return boundarySchema.parse(JSON.parse(json));
}
