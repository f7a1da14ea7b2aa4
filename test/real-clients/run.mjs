// Drives fresh copies of the real clients with a mock model: npm run test:clients [-- CLIENT... [--only PATTERN]]
// PATTERN is a regular expression for the scenarios' names. AGINT_CLIENT_CACHE says where the clients are kept.
// AGINT_DSH_AGINT is the full path of a clone of DSH-AGINT, without which its scenario is skipped.
// Needs micromamba and npm. The clients get an empty environment, a scratch home and no network.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CLIENTS } from './clients.mjs';
import { cache, installClient, installNode, nodeDirectory } from './install.mjs';

const { values, positionals } = parseArgs({ options: { only: { type: 'string' } }, allowPositionals: true });
const names = positionals.length > 0 ? positionals : Object.keys(CLIENTS);
const unknown = names.find((name) => !CLIENTS[name]);
if (unknown) throw new Error(`there is no client named ${unknown}`);

// Offline, opencode cannot fetch a ripgrep of its own.
const programs = ['unshare:util-linux', 'ip:iproute2', 'curl:curl', 'rg:ripgrep'];
execFileSync(join(import.meta.dirname, '../../install/debian-packages.sh'), programs, { stdio: 'inherit' });
installNode();
for (const name of names) installClient(name, CLIENTS[name].packages);

const { AGINT_DSH_AGINT } = process.env;
const namespaces = process.getuid() === 0 ? ['--net'] : ['--net', '--map-current-user', '--keep-caps'];
const offline = 'ip link set lo up && exec setpriv --ambient-caps -all --inh-caps -all "$@"';
const flags = ['--test-reporter=spec', ...(values.only ? [`--test-name-pattern=${values.only}`] : [])];
const scenarios = [join(nodeDirectory, 'node'), ...flags, join(import.meta.dirname, 'scenarios.mjs')];
const { status } = spawnSync('unshare', [...namespaces, 'sh', '-c', offline, 'sh', ...scenarios, ...names], {
  env: {
    PATH: '/usr/sbin:/usr/bin:/sbin:/bin',
    GUARD_NODE: process.execPath,
    AGINT_CLIENT_CACHE: cache,
    AGINT_DSH_AGINT,
  },
  stdio: 'inherit',
});
process.exitCode = status ?? 1;
