// The code that gives a name its value: its declaration and export, whatever assigns to it or changes it in place,
// and the same for every top-level name that those use, through relative imports too.
import { posix } from 'node:path';
import type { AnyNode, Program } from 'acorn';
import { descendants, nameOf, parseJavaScript, structureOf } from './syntax-tree.js';

export type ReadFile = (path: string) => string | undefined;

/** One piece of code that bears on a name, or the place that the name comes from. */
type Contribution = { code: AnyNode } | { module: string; exported: string };

interface Module {
  contributions: Map<string, Contribution[]>;
  exports: Set<string | undefined>;
  /** The modules of `export * from`. */
  forwards: string[];
}

const CHANGES_RECEIVER = new Set('push pop shift unshift splice sort reverse fill add delete clear'.split(' '));
const CHANGES_ARGUMENT = /^(?:Object|Reflect)\.(?:assign|set|defineProperty|defineProperties|deleteProperty)$/;
const EVERYTHING = '*';

/** The structure of everything behind `name` in a file. Empty if nothing there gives it a value. */
export function declarationStructure(path: string, name: string, read: ReadFile): string {
  const parts: unknown[] = [];
  const modules = new Map<string, Module | undefined>();
  const wanted = new Map<string, [file: string, name: string]>();
  const want = (file: string | undefined, used: string): unknown => file && wanted.set(`${used} ${file}`, [file, used]);

  want(path, name);
  for (const [file, current] of wanted.values()) {
    if (!modules.has(file)) {
      const program = parseJavaScript(read(file) ?? '');
      modules.set(file, program && indexModule(program, name));
    }
    const module = modules.get(file);
    if (!module) {
      parts.push(read(file)); // JSON, or code that does not parse
      continue;
    }
    if (current === name && module.exports.has(name)) parts.push('exported');
    if (!module.exports.has(current))
      for (const from of module.forwards) want(resolveModule(file, from, read), current);
    for (const contribution of module.contributions.get(current) ?? []) {
      parts.push(contribution);
      if ('module' in contribution) want(resolveModule(file, contribution.module, read), contribution.exported);
      else for (const node of descendants(contribution.code)) if (node.type === 'Identifier') want(file, node.name);
    }
  }
  return parts.length > 0 ? structureOf(parts) : '';
}

function resolveModule(importer: string, specifier: string, read: ReadFile): string | undefined {
  if (!specifier.startsWith('.')) return undefined;
  const path = posix.join(posix.dirname(importer), specifier);
  return [path, `${path}.js`, `${path}.json`, `${path}/index.js`].find((file) => read(file) !== undefined);
}

/** The `frozen` name is looked for at any depth, and the others at the top level. */
function indexModule(program: Program, frozen: string): Module {
  const contributions = new Map<string, Contribution[]>([[EVERYTHING, [{ code: program }]]]);
  const add = (name: string | undefined, contribution: Contribution): void => {
    if (name === undefined) return;
    if (!contributions.has(name)) contributions.set(name, []);
    contributions.get(name)?.push(contribution);
  };

  const topLevel = new Set(program.body.flatMap(declarationsOf));
  const nodes = descendants(program);
  for (const node of nodes) {
    for (const [name, contribution] of linksOf(node)) add(name, contribution);
    for (const name of namesDeclaredBy(node).filter((name) => topLevel.has(node) || name === frozen)) {
      add(name, { code: node });
      const module = node.type === 'VariableDeclarator' ? requiredModule(node.init) : undefined;
      if (module) add(name, { module, exported: EVERYTHING });
    }
  }
  for (const node of nodes) {
    const changed = rootName(targetOf(node));
    if (changed !== undefined && contributions.has(changed)) add(changed, { code: node });
  }
  const forwards = program.body.flatMap((statement) =>
    statement.type === 'ExportAllDeclaration' && !statement.exported ? `${statement.source.value}` : [],
  );
  return { contributions, exports: new Set(nodes.flatMap(namesExportedBy)), forwards };
}

export function declarationsOf(statement: AnyNode): AnyNode[] {
  const inner = ('declaration' in statement && (statement.declaration as AnyNode | null)) || statement;
  return inner.type === 'VariableDeclaration' ? inner.declarations : [inner];
}

function namesExportedBy(node: AnyNode): (string | undefined)[] {
  if (node.type === 'ExportNamedDeclaration') return declarationsOf(node).flatMap(namesDeclaredBy);
  return node.type === 'ExportSpecifier' ? [nameOf(node.exported)] : commonJsExports(node).map(([name]) => name);
}

/** What an import or an export says about each name, beyond that the name is exported. */
function linksOf(statement: AnyNode): [string | undefined, Contribution][] {
  const module = 'source' in statement ? nameOf(statement.source) : undefined;
  switch (statement.type) {
    case 'ImportDeclaration':
      return statement.specifiers.map((specifier) => {
        const whole = specifier.type === 'ImportDefaultSpecifier' ? 'default' : EVERYTHING;
        const exported = specifier.type === 'ImportSpecifier' ? `${nameOf(specifier.imported)}` : whole;
        return [specifier.local.name, { module: `${module}`, exported }];
      });
    case 'ExportNamedDeclaration':
      return statement.specifiers
        .filter(({ local, exported }) => module !== undefined || nameOf(local) !== nameOf(exported))
        .map(({ local, exported }) => [
          nameOf(exported),
          module === undefined ? { code: local } : { module, exported: `${nameOf(local)}` },
        ]);
    case 'ExportDefaultDeclaration':
      return [['default', { code: statement }]];
    case 'ExportAllDeclaration':
      return [[nameOf(statement.exported), { module: `${module}`, exported: EVERYTHING }]];
    default:
      return commonJsExports(statement).flatMap(([name, code]) => (nameOf(code) === name ? [] : [[name, { code }]]));
  }
}

export function namesDeclaredBy(node: AnyNode): string[] {
  const isDeclaration = /^(?:VariableDeclarator|FunctionDeclaration|ClassDeclaration)$/.test(node.type);
  if (!isDeclaration || !('id' in node) || !node.id) return [];
  return descendants(node.id).flatMap((part) => (part.type === 'Identifier' ? part.name : []));
}

function requiredModule(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === 'MemberExpression') return requiredModule(node.object);
  return node?.type === 'CallExpression' && nameOf(node.callee) === 'require' ? nameOf(node.arguments[0]) : undefined;
}

/** The names and values of `exports.name = value` and `module.exports = { name: value }`. */
function commonJsExports(node: AnyNode): [string | undefined, AnyNode][] {
  if (node.type !== 'AssignmentExpression') return [];
  const [target, name] = /^(?:module\.)?exports(?:\.(.+))?$/.exec(dottedName(node.left)) ?? [];
  if (name) return [[name, node.right]];
  if (!target || node.right.type !== 'ObjectExpression') return [];
  return node.right.properties.flatMap((property) =>
    property.type === 'Property' ? [[nameOf(property.key), property.value]] : [],
  );
}

function dottedName(node: AnyNode): string {
  return node.type === 'MemberExpression' ? `${dottedName(node.object)}.${nameOf(node.property)}` : `${nameOf(node)}`;
}

/** What an expression assigns to, deletes or changes in place. */
function targetOf(node: AnyNode): AnyNode | undefined {
  if (node.type === 'AssignmentExpression') return node.left;
  if (node.type === 'UpdateExpression') return node.argument;
  if (node.type === 'UnaryExpression' && node.operator === 'delete') return node.argument;
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined;
  if (CHANGES_ARGUMENT.test(dottedName(node.callee))) return node.arguments[0];
  const method = `${nameOf(node.callee.property)}`;
  const setsEntry = method === 'set' && node.arguments.length === 2; // unlike z.set(type)
  return CHANGES_RECEIVER.has(method) || setsEntry ? node.callee.object : undefined;
}

function rootName(node: AnyNode | undefined): string | undefined {
  if (node?.type === 'MemberExpression') return rootName(node.object);
  if (node?.type === 'ChainExpression') return rootName(node.expression);
  return node?.type === 'Identifier' ? node.name : undefined;
}
