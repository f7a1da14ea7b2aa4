// A model of the paths that some changes touch, in which each file remembers where it came from.
import { type Change, isDirectory, isSame, isSocket, type State } from './state.js';

export class Node {
  /** What is in it now, with undefined for a name that is known to be free; and what was in it at the start. */
  children: Map<string, Node | undefined> | undefined;
  natives: Map<string, Node> | undefined;
  /** Where it was at the start. Undefined if it has been made since. */
  origin: { parent: Node; name: string; path: string } | undefined;
  before: State | undefined;
  state: State | undefined;
  isMixed = false;

  constructor(
    /** Undefined once it has been removed. */
    public parent: Node | undefined,
    public name: string,
  ) {}

  get path(): string {
    return this.parent ? `${this.parent.path}/${this.name}` : '';
  }

  get isMoved(): boolean {
    const { origin, parent, name } = this;
    return origin !== undefined && parent !== undefined && (origin.parent !== parent || origin.name !== name);
  }
}

export class Tree {
  readonly nodes: Node[] = [];
  readonly #root = new Node(undefined, '');
  #last = { path: '', node: this.#root };

  /** `look` says what a path was at the start. Without it, every path is taken to have been there. */
  constructor(private readonly look?: (path: string) => State | undefined) {}

  get(path: string): Node | undefined {
    const [parent, name] = this.#placeOf(path);
    return parent && this.childOf(parent, name);
  }

  childOf(parent: Node, name: string): Node | undefined {
    if (parent.children?.has(name)) return parent.children.get(name);
    const path = `${parent.origin?.path ?? parent.path}/${name}`;
    const state = parent === this.#root || isDirectory(parent.before) ? this.look?.(path) : undefined;
    return state || !this.look ? this.#adopt(parent, name, path, state) : undefined;
  }

  /** Something that the changes did not make has turned up at a path. */
  discover(path: string, state?: State): Node {
    const [parent, name] = this.#placeOf(path, true) as [Node, string];
    return this.#adopt(parent, name, `${parent.origin?.path ?? parent.path}/${name}`, state);
  }

  /** What is made in the place of a removed file counts as a change to that. */
  make(path: string, state: State): Node {
    const [parent, name] = this.#placeOf(path, true) as [Node, string];
    let node = parent.natives?.get(name);
    if (!node || node.parent || isDirectory(node.before) !== isDirectory(state) || isSocket(node.before)) {
      node = new Node(parent, name);
      this.nodes.push(node);
    }
    node.state = state;
    return this.#attach(node, parent, name);
  }

  remove(node: Node): void {
    node.parent?.children?.set(node.name, undefined);
    node.parent = undefined;
    if (!node.children) return;
    this.#last = { path: '', node: this.#root };
    // Someone else has removed these, or it could not have gone.
    for (const child of node.children.values()) if (child) this.remove(child);
  }

  /** Gives the node that is then at the path. */
  move(node: Node, path: string): Node {
    node.parent?.children?.set(node.name, undefined);
    if (node.children) this.#last = { path: '', node: this.#root };
    if (node.origin || !node.state || isDirectory(node.state))
      return this.#attach(node, ...(this.#placeOf(path, true) as [Node, string]));
    node.parent = undefined;
    const made = this.make(path, node.state);
    made.isMixed ||= node.isMixed;
    return made;
  }

  /** A socket that was removed is no loss, since its server makes it anew. */
  changes(): Change[] {
    return this.changedNodes()
      .map(changeOf)
      .filter(({ before, after }) => after || !isSocket(before));
  }

  changedNodes(): Node[] {
    return this.nodes.filter((node) => node.isMoved || !isSame(node.before, node.parent && node.state));
  }

  #adopt(parent: Node, name: string, path: string, state: State | undefined): Node {
    const node = Object.assign(new Node(parent, name), { origin: { parent, name, path }, before: state, state });
    parent.natives ??= new Map();
    parent.natives.set(name, node);
    this.nodes.push(node);
    return this.#attach(node, parent, name);
  }

  #attach(node: Node, parent: Node, name: string): Node {
    parent.children ??= new Map();
    parent.children.set(name, node);
    node.parent = parent;
    node.name = name;
    return node;
  }

  #placeOf(path: string, isThere = false): [parent: Node | undefined, name: string] {
    const slash = path.lastIndexOf('/');
    const [directory, name] = [path.slice(0, slash), path.slice(slash + 1)];
    if (directory === '') return [this.#root, name];
    if (directory === this.#last.path) return [this.#last.node, name];
    const node = this.get(directory) ?? (isThere ? this.discover(directory) : undefined);
    // Only a node with children is looked for here again when it moves.
    if (node?.children) this.#last = { path: directory, node };
    return [node, name];
  }
}

export function changeOf(node: Node): Change {
  const { origin, before, parent, state, isMoved, isMixed } = node;
  return { from: origin?.path, before, to: parent && node.path, after: parent && state, isMoved, isMixed };
}
