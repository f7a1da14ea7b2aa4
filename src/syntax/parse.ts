import { forEachChild, parse, type Script, type SyntaxNode } from 'unbash';
import { splitToken } from './continuations.js';
import { LIMITS, LimitExceeded, TOO_DEEP, TOO_LONG_FOR_DEPTH } from './limits.js';
import { ignoresQuotes, misreading, pastesDollarQuotes, type Surroundings } from './misreadings.js';

export type * from 'unbash';

export interface SyntaxProblem {
  cause: string;
  pos: number;
  end: number;
}

export interface Parsed {
  /** With a problem, as much as could be read. */
  script: Script;
  problem?: SyntaxProblem;
}

interface Visit extends Surroundings {
  node: SyntaxNode;
  depth: number;
  /** Set within escaped backticks, whose positions are not those of the whole text. */
  anchor: SyntaxNode | undefined;
}

/** Parses bash, and reports the first place where the text is invalid or where the tree may differ from bash's. */
export function parseScript(text: string): Parsed {
  const script = parse(text);
  const pending: Visit[] = [
    {
      node: script,
      depth: 0,
      source: text,
      anchor: undefined,
      inSubstitution: false,
      quotesIgnored: false,
      inDoubleQuotes: false,
      dollarQuotesPasted: false,
    },
  ];
  let reread = 0;
  const texts: Visit[] = [];
  for (let visit = pending.pop(); visit; visit = pending.pop()) {
    const { node, depth, source, anchor } = visit;
    if (depth > LIMITS.treeDepth) throw new LimitExceeded(TOO_DEEP);
    if (node.type === 'Script' || node.type === 'ParameterExpansion' || node.type === 'ArithmeticExpansion') {
      reread += node.end - node.pos;
      if (reread > LIMITS.rereadCharacters) throw new LimitExceeded(TOO_LONG_FOR_DEPTH);
    }
    const problem = problemAt(visit);
    if (problem) return { script, problem: placed(problem, visit) };
    if (depth === 0 || (node.type === 'Script' && node.source !== undefined)) texts.push(visit);
    const inherited = visit.quotesIgnored && node.type !== 'Script';
    forEachChild(node, (child) => {
      const decoded = child.type === 'Script' ? child.source : undefined;
      pending.push({
        node: child,
        depth: depth + 1,
        source: decoded ?? source,
        anchor: anchor ?? (decoded === undefined ? undefined : node),
        inSubstitution: visit.inSubstitution || child.type === 'Script',
        quotesIgnored: inherited || ignoresQuotes(node, child),
        dollarQuotesPasted: pastesDollarQuotes(node, visit),
        inDoubleQuotes: visit.inDoubleQuotes || node.type === 'DoubleQuoted' || node.type === 'LocaleString',
      });
    });
  }
  // Last, since it walks the whole tree, which is now known to be within the limits.
  for (const visit of texts) {
    const pos = splitToken(visit.source, visit.node);
    const cause = 'a line continues in the middle of a token';
    if (pos !== undefined) return { script, problem: placed({ cause, pos, end: pos + 1 }, visit) };
  }
  return { script };
}

function placed(problem: SyntaxProblem, { anchor }: Visit): SyntaxProblem {
  return anchor ? { ...problem, pos: anchor.pos, end: anchor.end } : problem;
}

function problemAt(visit: Visit): SyntaxProblem | undefined {
  const { node } = visit;
  const error = node.type === 'Script' ? node.errors?.[0] : undefined;
  if (error?.message.startsWith('maximum')) throw new LimitExceeded(TOO_DEEP);
  if (error) return { cause: error.message, pos: Math.max(0, Math.min(error.pos, node.end - 1)), end: node.end };
  const cause = misreading(node, visit);
  return cause === undefined ? undefined : { cause, pos: node.pos, end: node.end };
}

export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  return children;
}
