// The forms that unbash reads differently from bash, in ways that could hide a command. They are refused.
import type { SyntaxNode } from 'unbash';

const SUBSTITUTION = /\$(?:\\\n)*\(|\$(?:\\\n)+[{[]|`/;
const ESCAPED_CHARACTER = /\\[^\n]/g;
const DOUBLE_PARENTHESIS = /\$?(?:\\\n)*\((?:\\\n)*\(/y;
const OPENING_PARENTHESIS = /(?:[ \t]|\\\n)*\(/y;
const PATTERN_OPERATION = /^\$\{(?:\w+|[@*])(?:\[[\w@*]+\])?[#%/^,]/;

export interface Surroundings {
  /** The text that the node's positions index. */
  source: string;
  quotesIgnored: boolean;
  inSubstitution: boolean;
  /** At any depth: bash's parser carries this into a substitution. */
  inDoubleQuotes: boolean;
  dollarQuotesPasted: boolean;
}

/** Whether bash puts the value of `$'…'` among this node's children back unquoted, to be read again as source. */
export function pastesDollarQuotes(parent: SyntaxNode, around: Surroundings): boolean {
  if (parent.type === 'ParameterExpansion') return around.inDoubleQuotes && !PATTERN_OPERATION.test(parent.text);
  return around.dollarQuotesPasted && parent.type !== 'Script';
}

/** Whether bash expands what stands in single quotes within this child. */
export function ignoresQuotes(parent: SyntaxNode, child: SyntaxNode): boolean {
  switch (parent.type) {
    case 'ArithmeticExpansion':
    case 'ArithmeticCommand':
    case 'Slice':
    case 'HereDocBody':
      return true;
    case 'ArithmeticFor':
      return child !== parent.body;
    case 'Assignment':
    case 'ParameterExpansion':
      return child === parent.index;
    case 'ArrayValue':
      return child.type === 'Word' && child.text.startsWith('[');
    default:
      return false;
  }
}

/** Why the node cannot be trusted, if it cannot. */
export function misreading(
  node: SyntaxNode,
  { source, quotesIgnored, inSubstitution, inDoubleQuotes, dollarQuotesPasted }: Surroundings,
): string | undefined {
  switch (node.type) {
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      if (node.type === 'AnsiCQuoted' && (dollarQuotesPasted || quotesIgnored) && /[$`'"\\(}]/.test(node.value))
        return "bash reads the value of $'…' again here";
      return quotesIgnored && SUBSTITUTION.test(node.value)
        ? 'a substitution stands in quotes that bash ignores here'
        : undefined;
    case 'Unknown':
      return /[`(]|\$'/.test(source.slice(node.pos, node.end))
        ? 'a substitution follows an unknown operator'
        : undefined;
    case 'Literal':
      return lostSubstitution(node.text);
    case 'Word':
      return node.parts ? undefined : lostSubstitution(node.text);
    case 'ArithmeticWord':
      return node.parts ? undefined : lostSubstitution(node.value);
    case 'FileDescriptorVariable':
      return lostSubstitution(node.name);
    case 'Redirect':
      return node.operator.endsWith('&') && /^-./s.test(node.target?.text ?? '')
        ? `a word is joined to '${node.operator}-'`
        : undefined;
    case 'Assignment':
      return node.value.type === 'Word' && node.value.text.startsWith('(') ? 'a word is joined to an array' : undefined;
    case 'ArrayValue':
      // Bash expands these subscripts twice.
      return node.elements.some(({ text }) => /^\[[^\]]*\\[^\n]/.test(text))
        ? 'a subscript holds a backslash'
        : undefined;
    case 'Default':
      if (inDoubleQuotes && node.operator.endsWith('?') && /[<>]\(/.test(node.operand.text))
        return 'a process substitution stands in a quoted error message';
      return /\$["\\]+\(/.test(node.operand.text) ? "a quote or backslash splits '$(' in a default value" : undefined;
    case 'HereDocBody':
      return node.parts?.some((part) => part.type !== 'Literal' && continuesComment(part.text))
        ? "a line continues in a comment of a here-document's substitution"
        : undefined;
    case 'HereDoc':
      if (node.operator === '<<-' && node.delimiter?.value.startsWith('\t')) return 'a delimiter starts with a tab';
      return inSubstitution && !node.closing && node.body.text === ''
        ? 'a here-document has no body within its substitution'
        : undefined;
    case 'Subshell':
    case 'CommandExpansion':
    case 'ArithmeticExpansion':
      return matchAt(DOUBLE_PARENTHESIS, source, node.pos)?.includes('\n') ? "a line continues within '(('" : undefined;
    case 'Command':
      if (/^\w+\[/.test(node.name?.text ?? '') && node.name?.text.includes('('))
        return 'a command name has a subscript';
      return matchAt(OPENING_PARENTHESIS, source, node.name?.end ?? node.end) ? "unexpected token '('" : undefined;
    default:
      return undefined;
  }
}

function continuesComment(text: string): boolean {
  return text.split('\n').some((line) => line.endsWith('\\') && line.includes('#'));
}

function matchAt(sticky: RegExp, source: string, offset: number): string | undefined {
  sticky.lastIndex = offset;
  return sticky.exec(source)?.[0];
}

function lostSubstitution(plainText: string): string | undefined {
  return SUBSTITUTION.test(plainText) && SUBSTITUTION.test(plainText.replace(ESCAPED_CHARACTER, '_'))
    ? 'a substitution stands where it cannot be read reliably'
    : undefined;
}
