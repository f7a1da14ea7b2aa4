import type { Facts, RecordedFacts } from './facts.js';

/** A rule asked something that the decision did not record. */
export class MissingFact extends Error {
  override readonly name: string = 'MissingFact';
}

type Answer = RecordedFacts[string];

/** Facts that put each question to `answer` once. */
function factsFrom(answer: (question: string, ask: (facts: Facts) => Answer) => Answer): Facts {
  const method = <Name extends keyof Facts>(name: Name): Facts[Name] => {
    let answers: Map<unknown, Answer> | undefined;
    return ((...given: unknown[]) => {
      const key = given.length === 1 ? given[0] : JSON.stringify(given);
      answers ??= new Map();
      let known = answers.get(key);
      if (known === undefined) {
        known = answer(`${name} ${key}`, (facts) => (facts[name] as (...given: unknown[]) => Answer)(...given));
        answers.set(key, known);
      }
      return known;
    }) as Facts[Name];
  };
  return {
    variable: method('variable'),
    shellFunction: method('shellFunction'),
    alias: method('alias'),
    realPath: method('realPath'),
    kind: method('kind'),
    entries: method('entries'),
    holdsOnlyCertificates: method('holdsOnlyCertificates'),
    isOwn: method('isOwn'),
    secretOrigin: method('secretOrigin'),
    findBeneath: method('findBeneath'),
    hasDecisionRecord: method('hasDecisionRecord'),
    denyRules: method('denyRules'),
    pushSettings: method('pushSettings'),
    quotesFile: method('quotesFile'),
    gitRefuses: method('gitRefuses'),
    toolObstacle: method('toolObstacle'),
  };
}

// Nearly every answer to these is null, so only the others are worth a place in the record.
const NULL_UNLESS_RECORDED = /^(?:shellFunction|pushSettings|alias|isOwn|secretOrigin|gitRefuses|toolObstacle) /;

/** Facts that ask `live` each question once, and keep the answers in `recorded`. */
export function recordingFacts(live: Facts): { facts: Facts; recorded: RecordedFacts } {
  const recorded: RecordedFacts = {};
  const facts = factsFrom((question, ask) => {
    const answer = ask(live);
    if (answer !== null || !NULL_UNLESS_RECORDED.test(question)) recorded[question] = answer;
    return answer;
  });
  return { facts, recorded };
}

/** Facts that answer from a record. What it lacks is asked of the facts that `fallback` gives, or else is a MissingFact. */
export function replayedFacts(recorded: RecordedFacts, fallback?: (question: string) => Facts | undefined): Facts {
  return factsFrom((question, ask) => {
    const answer = recorded[question];
    if (answer !== undefined) return answer;
    if (NULL_UNLESS_RECORDED.test(question)) return null;
    const others = fallback?.(question);
    if (others) return ask(others);
    throw new MissingFact(question);
  });
}
