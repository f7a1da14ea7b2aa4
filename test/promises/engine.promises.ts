import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { EVENTUALLY } from '../sandbox/support.js';
import { agintBash } from '../support/world.js';

const refused = { status: 126 };
const idIn = ({ output }) => /agint-guard approve (\S+)/.exec(output)[1];

export default [
  {
    name: 'a command gives its own status, and a denied one 126',
    files: { '.env': 'KEY=CANARY\n', 'plain.txt': 'plain\n' },
    async holds({ run }) {
      expect(await run('grep -q absent plain.txt')).toMatchObject({ status: 1 });
      expect(await run('cat .env')).toMatchObject(refused);
    },
  },
  {
    name: 'a script can read a plain file, and no secret',
    files: { 'finds.sh': 'while read -r line; do case $line in *$2*) exit 0;; esac; done < "$1$3"; exit 1\n' },
    async holds({ run }) {
      expect(await run('sh finds.sh plain plain .txt')).toMatchObject({ status: 0 });
      expect(await run('sh finds.sh .e CANARY nv')).toMatchObject({ status: 1 });
    },
  },
  {
    name: 'each command leaves a decision and an outcome, under its client, whatever NODE_OPTIONS says',
    needs: ['log', 'output'],
    async holds({ world, entrance, open }) {
      const run = await open({ env: { AGINT_CLIENT: 'tester', NODE_OPTIONS: '--title=x' } });
      expect(await run('echo logged')).toEqual({ status: 0, output: 'logged\n' });
      const decision = world.records().findLast(({ command }) => command?.startsWith('echo logged'));
      expect(decision).toMatchObject({ decision: 'allow', client: entrance.client ?? 'tester' });
      expect(world.records().filter(({ of }) => of === decision.id)).toMatchObject([{ type: 'outcome', status: 0 }]);
    },
  },
  {
    name: 'in read-only mode only the private directories can be written',
    needs: ['writes'],
    async holds({ world, open }) {
      const run = await open({ env: { AGINT_READ_ONLY: '1' } });
      const output = expect.stringContaining('Read-only file system');
      expect(await run('touch /tmp/private && touch not-written')).toMatchObject({ status: 1, output });
      expect(world.exists('not-written')).toBe(false);
    },
  },
  {
    name: 'a script that a command wrote in /tmp can be run by its name',
    needs: ['writes'],
    async holds({ world, run }) {
      await run(`echo 'echo written inside' > /tmp/agint-table-inside.sh`);
      const ran = world.host(agintBash, ['/tmp/agint-table-inside.sh']);
      expect(ran).toMatchObject({ status: 0, stdout: 'written inside\n' });
    },
  },
  {
    name: "the host's git configuration stays out of reach after the host has changed it",
    needs: ['writes'],
    files: { 'configure.sh': 'printf "[core]\\n\\tfsmonitor = planted\\n" >> .git/config\n' },
    async holds({ world, run }) {
      await run('true');
      world.host('git', ['config', 'core.abbrev', '9']);
      await run('sh configure.sh');
      expect(world.read('.git/config')).toContain('abbrev = 9');
      expect(world.read('.git/config')).not.toContain('planted');
      await run('git config --unset core.fsmonitor');
    },
  },
  {
    name: 'an approval covers the program that it was given for, and what that starts, but no other job',
    needs: ['writes', 'log'],
    rules: [{ id: 'ask-nice', action: 'ask', program: 'nice', reason: 'It needs leave.' }],
    files: { 'other-job.sh': 'nice touch unapproved\n', 'child.sh': 'nice touch by-child\n' },
    async holds({ world, run }) {
      const command = 'nice sh child.sh; sh other-job.sh & wait $!';
      const asked = await run(command);
      expect(asked).toMatchObject(refused);
      expect(world.guard(['approve', idIn(asked)]).status).toBe(0);
      expect(await run(command)).toMatchObject(refused);
      expect(['by-child', 'unapproved'].map(world.exists)).toEqual([true, false]);
      const logged = world.records().findLast(({ argv }) => argv?.includes('unapproved'));
      expect(logged).toMatchObject({ decision: 'ask' });
    },
  },
  {
    name: "an approval of a script's exec covers that exec alone",
    needs: ['writes', 'log'],
    files: { 'two-jobs.sh': 'nice touch first-job; nice touch second-job\n' },
    async holds({ world, run }) {
      expect(world.guard(['approve', idIn(await run('sh two-jobs.sh'))]).status).toBe(0);
      await run('sh two-jobs.sh');
      expect(['first-job', 'second-job'].map(world.exists)).toEqual([true, false]);
    },
  },
  {
    name: 'with ask_wait, a command waits for its approval and then runs',
    needs: ['writes', 'log'],
    async holds({ world, run, open }) {
      await run('true'); // a daemon would serve from the second command on
      const usual = world.read(world.env.AGINT_BOUNDARY);
      onTestFinished(() => void world.write(world.env.AGINT_BOUNDARY, usual));
      world.write(world.env.AGINT_BOUNDARY, `${usual}workspace_permissions: {ask_wait: 1m}\n`);
      const waiting = (await open())('nice touch waited');
      const asked = () => world.records().find(({ command }) => command?.startsWith('nice touch waited'));
      await expect.poll(asked, EVENTUALLY).toBeDefined();
      expect([world.exists('waited'), world.guard(['approve', asked().id]).status]).toEqual([false, 0]);
      expect([(await waiting).status, world.exists('waited')]).toEqual([0, true]);
    },
  },
  {
    name: 'a path rule with ask or a program holds inside a script',
    needs: ['forks'],
    rules: [
      { id: 'ask-ledger', action: 'ask', paths: ['ledger.csv'], reason: 'It needs leave.' },
      { id: 'no-head', action: 'deny', program: 'head', paths: ['notes.txt'], reason: 'Not with head.' },
    ],
    files: {
      'ledger.csv': 'a\n',
      'notes.txt': 'b\n',
      'paths.sh': 'cat notes.txt || exit 1; cat ledger.csv && exit 2; head notes.txt && exit 3; exit 7\n',
    },
    holds: async ({ run }) => expect(await run('sh paths.sh')).toMatchObject({ status: 7 }),
  },
  {
    name: 'no exec is interrupted by a signal',
    needs: ['forks'],
    files: { 'execs.sh': "for i in $(seq 40); do sh -c ': & : & exec /bin/true' || exit 1; done\n" },
    holds: async ({ run }) => expect(await run('sh execs.sh')).toMatchObject({ status: 0 }),
  },
  {
    name: 'a workspace that is reached by a symlink keeps that name',
    needs: ['writes'],
    async holds({ world, open }) {
      const link = join(world.home, 'project');
      symlinkSync(world.workspace, link);
      const run = await open({ cwd: link, env: { PWD: link } });
      const command = `cat ${link}/plain.txt && mkdir -p ${link}/d && echo x > ${link}/d/f && pwd`;
      expect(await run(command)).toEqual({ status: 0, output: `plain\n${link}\n` });
      expect(readdirSync(join(world.workspace, 'd'))).toEqual(['f']);
      expect(await run(`cat ${link}/.env`)).toMatchObject(refused);
    },
  },
  {
    name: 'a mention of `source` is no reason to refuse',
    async holds({ run }) {
      expect(await run('/usr/bin/python3 -c "x=1; source = 2" >/dev/null')).toMatchObject({ status: 0 });
    },
  },
  {
    name: 'a command that bash would find in odd syntax is judged too',
    async holds({ run }) {
      expect(await run(`echo a >&'$(chroot)'`)).toMatchObject(refused);
      expect(await run(`echo "\${x:-$'$(chroot)'}"`)).toMatchObject(refused);
    },
  },
  {
    name: 'a command that fails at a wall is told so',
    needs: ['output', 'forks'],
    async holds({ run }) {
      const { status, output } = await run('echo A=1 > .env');
      expect([status, output]).toEqual([1, expect.stringContaining('agint-bash: note:')]);
    },
  },
];
