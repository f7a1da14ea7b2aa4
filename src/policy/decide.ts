import { commandEffects } from '../effects/command.js';
import type { Effect } from '../effects/effect.js';
import { execEffects } from '../effects/exec.js';
import { toolEffects } from '../effects/tool-call.js';
import type { Policy } from './policy.js';
import { MOST_EVIDENCE, makeScene, type Scene } from './scene.js';
import type { Evidence, RuleMatch, Situation, Subject, Verdict } from './verdict.js';

const STRICTNESS = ['deny', 'ask', 'advisory'];

/** The one verdict, for every caller. It knows the world only through `situation.facts`. */
export function decide(
  policy: Policy,
  subject: Subject,
  situation: Situation,
  scene: Scene = sceneOf(policy, subject, situation),
): Verdict {
  const rules: RuleMatch[] = [];
  for (const { id, code, action, reason, advice, match } of policy.rules) {
    const found = match(scene);
    if (found.length > 0) rules.push({ id, code, action, reason, advice, evidence: firstDistinct(found) });
  }
  rules.sort((a, b) => STRICTNESS.indexOf(a.action) - STRICTNESS.indexOf(b.action));
  const strictest = rules[0]?.action ?? 'advisory';
  return { decision: strictest === 'advisory' ? 'allow' : strictest, rules };
}

export function sceneOf(policy: Policy, subject: Subject, situation: Situation): Scene {
  return makeScene(subject, effectsOf(subject, situation, policy), situation);
}

function effectsOf(subject: Subject, { cwd, facts }: Situation, { guarded }: Policy): Effect[] {
  if ('tool' in subject) return toolEffects(subject.tool, subject.input, { cwd, facts, guarded });
  if ('executable' in subject) {
    const { executable, argv, forks } = subject;
    const effects = execEffects(executable, argv, { cwd, facts });
    if (forks === undefined) return effects;
    const words = argv.join(' ');
    return [...effects, { kind: 'fork', cause: forks, origin: { start: 0, end: words.length, words } }];
  }
  return commandEffects(subject.command, {
    cwd,
    facts,
    guarded,
    arguments: subject.arguments,
    options: subject.options,
  });
}

function firstDistinct(found: Evidence[]): Evidence[] {
  const distinct = new Map<string, Evidence>();
  for (const item of found) {
    const key = `${item.start} ${item.resolved}`;
    if (!distinct.has(key) && distinct.set(key, item).size === MOST_EVIDENCE) break;
  }
  return [...distinct.values()];
}
