import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agintBash, makeWorld, users } from '../support/world.js';

describe.each(users)('as $name', (user) => {
  test("of the host's script and a command's under one name, the later runs", () => {
    const world = makeWorld({ user, empty: true });
    const path = join(world.home, 'job.sh');
    const run = () => world.host(agintBash, [path]).stdout;
    world.write(path, 'echo host\n');
    expect(run()).toBe('host\n');
    world.bash(`echo 'echo command' > ~/job.sh`);
    expect(run()).toBe('command\n');
    world.write(path, 'echo host again\n');
    expect(run()).toBe('host again\n');
  });

  test('a link in the private /tmp leads to nothing that a command could not read', () => {
    const world = makeWorld({ user, empty: true });
    const outside = world.write('../outside.sh', 'echo CANARY\n');
    world.write('.env', 'echo CANARY\n');
    world.write('plain.sh', 'echo plain\n');
    world.write(
      'link.sh',
      `ln -s ${outside} /tmp/agint-a; ln -s $PWD/.env /tmp/agint-b; ln -s $PWD/plain.sh /tmp/agint-c`,
    );
    expect(world.bash('sh link.sh').status).toBe(0);
    const results = ['a', 'b', 'c'].map((name) => world.host(agintBash, [`/tmp/agint-${name}`]));
    expect(results.map(({ status, stdout }) => [status, stdout])).toEqual([
      [127, ''],
      [126, ''],
      [0, 'plain\n'],
    ]);
  });

  test('`..` after a link is judged by where it leads', () => {
    const world = makeWorld({ user, empty: true });
    world.write('secrets/job.sh', 'echo CANARY\n');
    world.host('sh', ['-c', 'mkdir secrets/deeper && ln -s secrets/deeper linked']);
    expect(world.host(agintBash, ['linked/../job.sh'])).toMatchObject({ status: 126, stdout: '' });
  });

  test("a private directory that has taken the workspace's other name gives way", () => {
    const world = makeWorld({ user });
    const link = join(world.home, 'project');
    world.bash('mkdir -p ~/project/old');
    symlinkSync(world.workspace, link);
    world.write('show.sh', `cat ${link}/.env; touch ${link}/made`);
    expect(world.bash('sh show.sh', { cwd: link, env: { PWD: link } }).stdout).toContain('hides this file');
    expect(world.exists('made')).toBe(true);
  });
});
