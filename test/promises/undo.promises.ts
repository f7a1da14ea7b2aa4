import { expect } from 'vitest';

export default [
  {
    name: 'what a command destroys can be undone',
    needs: ['writes'],
    files: { 'undo/work.txt': 'work\n' },
    async holds({ world, run }) {
      expect((await run('rm -r undo')).status).toBe(0);
      expect(world.exists('undo')).toBe(false);
      expect(world.guard(['undo', '--path', 'undo']).status).toBe(0);
      expect(world.read('undo/work.txt')).toBe('work\n');
    },
  },
  {
    name: "an undo leaves the host's edits alone",
    needs: ['writes'],
    files: { 'exact/theirs.txt': 'theirs\n' },
    async holds({ world, run }) {
      expect((await run('rm exact/theirs.txt')).status).toBe(0);
      world.write('exact/mine.txt', 'mine\n');
      expect(world.guard(['undo', '--path', 'exact']).status).toBe(0);
      expect(['exact/theirs.txt', 'exact/mine.txt'].map(world.read)).toEqual(['theirs\n', 'mine\n']);
    },
  },
];
