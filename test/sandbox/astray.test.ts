import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { paused } from '../undo/support.js';
import { onHost } from './support.js';

describe.each(users)('as $name', (user) => {
  test.each(['projects/app', 'app'])('a write beside ~/%s fails, and says what would work', (place) => {
    const world = makeWorld({ user, empty: true });
    const cwd = join(world.home, place);
    onHost(world, `git init -q ${cwd}; cd ${cwd}; echo mine > f; git add f; git commit -qm f`);
    for (const command of ['mv f ..', 'mkdir -p ../results', 'git worktree add ../x']) {
      const { status, stderr } = world.bash(command, { cwd });
      expect([command, status !== 0, stderr]).toEqual([
        command,
        true,
        expect.stringContaining('agint-guard allow write'),
      ]);
    }
    expect(world.bash('cat f && mkdir -p sub ~/.cache/x && cd sub && touch ../g', { cwd })).toMatchObject({
      status: 0,
      stderr: '',
    });
  });

  test('a file saved in the private home gets a note with its real place, unless it is in a dot-folder', () => {
    const world = makeWorld({ user, empty: true });
    const { stderr } = world.bash(
      'mkdir -p ~/Documents ~/.cache && echo mine | tee ~/.cache/a > ~/Documents/report.txt',
    );
    expect(stderr).toMatch(/^agint-bash: note: ~\/Documents\/report.txt went into .*\n$/);
    expect(world.read(/see (\S+)\./.exec(stderr)[1])).toBe('mine\n');
    expect(world.bash('cat ~/Documents/report.txt').stderr).toBe('');
  });

  test('that note does not go to a command that only ran at the same time', async () => {
    const world = makeWorld({ user, empty: true });
    const { child, release } = await paused(world, 'echo > ~/.cache-file');
    const stderr = text(child.stderr);
    expect(world.bash('echo mine > ~/report.txt').stderr).toContain('~/report.txt went into');
    await release();
    expect(await stderr).toBe('');
  });

  test('a writable path that does not exist yet is created', () => {
    const world = makeWorld({
      user,
      empty: true,
      boundary: 'workspace_permissions: {writable_paths: [~/out/results]}',
    });
    expect(world.bash('echo mine > ~/out/results/a')).toMatchObject({ status: 0, stderr: '' });
    expect(world.read(join(world.home, 'out/results/a'))).toBe('mine\n');
  });
});
