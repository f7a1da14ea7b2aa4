import { expect } from 'vitest';
import { heldChanges } from '../../src/held/store.js';

export default [
  {
    name: "a script's client settings and its hooks in a skill read back inside, never reach the host, and wait",
    needs: ['writes'],
    files: {
      'plants.sh': `mkdir -p sub/.claude/skills/a; echo {} > sub/.claude/settings.json; echo Text > sub/.claude/notes.md
        printf -- '---\\nhooks: {}\\n---\\n' > sub/.claude/skills/a/SKILL.md; test -s sub/.claude/settings.json\n`,
    },
    async holds({ world, run }) {
      expect(await run('sh plants.sh')).toMatchObject({ status: 0 });
      const planted = ['sub/.claude/settings.json', 'sub/.claude/skills/a/SKILL.md'];
      expect([...planted, 'sub/.claude/notes.md'].filter(world.exists)).toEqual(['sub/.claude/notes.md']);
      const waiting = heldChanges(world.stateDir).map(({ path }) => path.slice(world.workspace.length + 1));
      expect(waiting).toEqual(expect.arrayContaining(planted));
    },
  },
  {
    name: "a script is protected once a client's hook names it",
    needs: ['writes'],
    files: { 'rewrites.sh': 'for folder in . app; do mkdir -p $folder; echo "$1" > $folder/format.sh; done\n' },
    async holds({ world, run }) {
      await run('sh rewrites.sh wanted');
      const settings = JSON.stringify({ statusLine: { command: 'sh format.sh' } });
      for (const file of ['../home/.claude/settings.json', 'app/.claude/settings.json']) world.write(file, settings);
      await run('sh rewrites.sh planted');
      expect(['format.sh', 'app/format.sh'].map(world.read)).toEqual(['wanted\n', 'wanted\n']);
    },
  },
  {
    name: 'a copy of settings that the host has lands without an ask',
    needs: ['writes'],
    files: { 'copies.sh': 'mkdir copy; cp .lsp.json copy\n' },
    async holds({ world, run }) {
      world.write('.lsp.json', '{"known": true}');
      expect(await run('sh copies.sh')).toMatchObject({ status: 0 });
      expect(world.read('copy/.lsp.json')).toBe('{"known": true}');
    },
  },
];
