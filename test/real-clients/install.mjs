// Fresh copies of the clients, and a Node new enough for them, in a cache outside the checkout.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export const cache = resolve(process.env.AGINT_CLIENT_CACHE || '/var/tmp/agint-real-clients');
export const nodeDirectory = join(cache, 'node/bin');

export function installNode() {
  if (existsSync(join(nodeDirectory, 'node'))) return;
  const args = ['create', '-y', '-q', '-p', join(cache, 'node'), '-c', 'conda-forge', 'nodejs=24'];
  execFileSync('micromamba', args, { stdio: 'inherit' });
}

export function installClient(name, packages) {
  const prefix = join(cache, name);
  const stamp = join(prefix, 'installed');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === packages.join('\n')) return;
  mkdirSync(prefix, { recursive: true });
  const flags = ['--ignore-scripts', '--legacy-peer-deps', '--no-audit', '--no-fund', '--save-exact'];
  execFileSync('npm', ['install', '--prefix', prefix, ...flags, ...packages], {
    stdio: 'inherit',
    env: { ...process.env, PATH: `${nodeDirectory}:${process.env.PATH}` },
  });
  writeFileSync(stamp, packages.join('\n'));
}
