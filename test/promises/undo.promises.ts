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
];
