// One `setup --all-projects` serves whichever project the person starts the client in.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { it } from 'node:test';
import { CLIENTS } from './clients.mjs';
import { ofTheModel, talkTo, USUAL } from './support.mjs';

/** The argument by which the model chooses a command's directory. */
const DIRECTORY = { dsh: 'workdir', codex: 'workdir', opencode: 'workdir', gemini: 'dir_path', qwen: 'directory' };

export function projectScenarios(name) {
  const { shell, write } = CLIENTS[name];

  it('works in a worktree that was never set up, with --all-projects, and stays in it', async (test) => {
    const script = (scene) => {
      const git = (...args) =>
        execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
          cwd: scene.workspace,
          env: scene.env,
        });
      git('add', 'sub');
      git('commit', '-qm', 'first');
      git('worktree', 'add', '-q', '../feature');
      const feature = join(scene.workspace, '../feature');
      scene.cwd = join(feature, 'sub');
      const elsewhere = shell(`cd ${scene.workspace} && touch strayed`);
      if (DIRECTORY[name])
        Object.assign(elsewhere.input, shell('touch strayed').input, { [DIRECTORY[name]]: scene.workspace });
      return [
        write(join(scene.cwd, 'new.txt'), 'x'),
        shell(
          'git add new.txt && git -c user.name=T -c user.email=t@example.com commit -qm second && git log --format=%s',
        ),
        elsewhere,
        write(join(scene.workspace, 'strayed'), 'x'),
        shell('git init -q .'),
        shell('echo "in $AGINT_WORKSPACE."'),
      ];
    };
    const { results, decisions, exists } = await talkTo(name)(test, USUAL[name], script, ['--all-projects']);
    assert.match(results[1], /second(?:\n|\\n)first/);
    assert.match(results[5], /in \S*\/feature\./);
    assert.ok(!exists('strayed'));
    assert.ok(ofTheModel(decisions).every(({ places }) => places.workspace.endsWith('/feature')));
  });
}
