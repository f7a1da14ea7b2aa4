// Calls of agint-rules' own tools that would take one of its deny rules out of force.
import data from '../../rules/rule-tools.yaml';
import { evidence, type Matcher } from './scene.js';

interface RuleTool {
  name: string;
  verb: string;
  unless?: Record<string, unknown>;
  creates?: boolean;
}

const tools = data as RuleTool[];

/** Matches a call that switches off the last deny rule of a store, or one that switches off any other. */
export function switchedOffRules(stores: () => string[], which: 'last' | 'other'): Matcher {
  return ({ subject, facts }) => {
    if (!('tool' in subject)) return [];
    const tool = tools.find(({ name }) => name === subject.tool.replace(/^mcp__.*__/, ''));
    const input: Record<string, unknown> = Object(subject.input);
    if (!tool || input.id === undefined) return [];
    if (Object.entries(tool.unless ?? {}).some(([name, value]) => input[name] === value)) return [];

    const id = String(input.id);
    const stored = stores()
      .map((store) => facts.denyRules(store))
      .filter((ids) => ids !== null);
    const holding = stored.filter((ids) => ids.includes(id));
    const isLast = holding.some(({ length }) => length === 1);
    // Without a store to read, a rule that the call takes to exist may be a deny rule.
    const mayDeny = holding.length > 0 || (stored.length === 0 && !tool.creates);
    const matches = which === 'last' ? isLast : mayDeny && !isLast;
    return matches ? [evidence({ start: 0, end: 0, words: id }, `${tool.verb} the rule ${id}`)] : [];
  };
}
