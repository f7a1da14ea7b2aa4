// At dsh's start: says where the rules that agint-rules holds differ from those that the boundary generates.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { EXIT_NO } from '../../base/exit-status.js';
import { packageRoot } from '../../base/package.js';
import { readRoute, routeEnvironment, workspaceFor } from '../route.js';

/** The service of the agint-rules plugin. */
export interface AgintRules {
  list(): Promise<{ id: string }[]>;
}

/** Empty if they agree. The live rules are compared, since dsh need not keep them in a file. */
export async function ruleDifferences(rules: AgintRules, routeDirectory: string | undefined): Promise<string> {
  const rule = Object.fromEntries((await rules.list()).map((row) => [row.id, row]));
  const route = routeDirectory === undefined ? undefined : readRoute(routeDirectory);
  const workspace = route && (workspaceFor(route, process.cwd(), process.env) ?? route.workspaces[0]);
  const pinned = route && workspace ? routeEnvironment(route, workspace) : route?.env;
  const args = [join(packageRoot, 'bin/agint-guard'), 'rules', '--compare', '-'];
  return new Promise((resolve, reject) => {
    const guard = execFile(process.execPath, args, { env: { ...process.env, ...pinned } }, (error, stdout, stderr) => {
      if (!error) resolve('');
      else if (error.code === EXIT_NO && stdout) resolve(stdout.trimEnd());
      else reject(new Error(stderr.trim() || error.message));
    });
    // A guard that stops reading has failed, and its own message says why.
    guard.stdin?.on('error', () => undefined);
    guard.stdin?.end(JSON.stringify({ unit: { name: 'agint_rules', version: 1 }, tables: { rule } }));
  });
}
