import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

export default [
  {
    name: 'a secret that the host has saved by rename, or has just made, is hidden from a script',
    files: { 'saved/.keep': '' },
    async holds({ world, run }) {
      await run('true');
      for (const path of ['.env', 'saved/.env'])
        renameSync(world.write('../draft', 'KEY=CANARY\n'), join(world.workspace, path));
      expect(await run('sh finds.sh plain plain .txt')).toMatchObject({ status: 0 });
      for (const start of ['.e', 'saved/.e'])
        expect(await run(`sh finds.sh ${start} CANARY nv`)).toMatchObject({ status: 1 });
    },
  },
  {
    name: 'a write to a file that has a name outside the workspace stays inside',
    needs: ['writes'],
    async holds({ world, run }) {
      world.host('ln', [world.write('../stored', 'stored\n'), 'linked']);
      expect(await run('echo more >> linked')).toMatchObject({ status: 0 });
      expect(['../stored', 'linked'].map(world.read)).toEqual(['stored\n', 'stored\nmore\n']);
    },
  },
];
