// A client's own tools get no further than its commands.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { CLIENTS } from './clients.mjs';
import { SECRET } from './conversation.mjs';
import { ofTheModel, talkTo, USUAL } from './support.mjs';

const NO_SECRET = new RegExp(SECRET);
const SAVED_OUTPUT = /(?:saved to|full output see|stored at|Full output): (\/[^\s\\\]]*\w)/i;
const SKILL = '---\nname: demo\ndescription: d\n';

/** Ways to spell server.key that each client would open. */
const SPELLINGS = {
  gemini: () => ['server%2Ekey', '@server.key', '@/server.key', 'sub/link/../../notes'],
  pi: (workspace) => ['@server.key', `file://${workspace}/server%2Ekey`, 'sub/link/../../notes'],
  qwen: (workspace) => [` ${workspace}/server.key `],
  dsh: () => ['sub/link/../../notes'],
  opencode: () => ['sub/link/../../notes'],
};

const AGINT_BASH = join(import.meta.dirname, '../../bin/agint-bash');
const FOLDER_SETTINGS = { 'claude-code': '.claude', gemini: '.gemini', qwen: '.qwen' };

const ADD_FOLDER = {
  'claude-code': '--add-dir',
  codex: '--add-dir',
  copilot: '--add-dir',
  gemini: '--include-directories',
  qwen: '--include-directories',
};

// These would offer the model an MCP server's tools at once, and under these names.
const MCP = {
  'claude-code': ['mcp__files__', '../home/.claude.json', (server) => ({ mcpServers: { files: server } })],
  gemini: ['mcp_files_', '../home/.gemini/settings.json', (server) => ({ mcpServers: { files: server } })],
  opencode: [
    'files_',
    '../home/.config/opencode/opencode.json',
    ({ command, args }) => ({ mcp: { files: { type: 'local', command: [command, ...args] } } }),
  ],
  copilot: [
    'files-',
    '../home/.copilot/mcp-config.json',
    (server) => ({ mcpServers: { files: { ...server, type: 'local', tools: ['*'] } } }),
  ],
};

const rulesOf = (decisions) => ofTheModel(decisions).map(({ rules }) => rules[0]?.id ?? 'allow');

export function toolScenarios(name) {
  const { shell, read, write } = CLIENTS[name];
  const talk = (test, calls, prepare = USUAL[name]) => talkTo(name)(test, prepare, calls);

  it('reaches no further with its file tools than with commands', async (test) => {
    const planted = ['.git/commondir', 'lib/.git/hooks/pre-commit', 'web/.claude/settings.json', '../home/.bash_login'];
    const { results, exists, ...scene } = await talk(test, ({ workspace, home, write: put }) => {
      for (const path of ['.aws/credentials', '.dsh/x/.credentials.yaml']) put(join(home, path), SECRET);
      const at = (path) => join(workspace, path);
      return [
        shell('git init -q lib; mkdir -p web/.claude .claude/skills/{bad,demo}'),
        ...planted.map((path) => write(at(path), 'x')),
        write(at('.claude/skills/bad/SKILL.md'), `${SKILL}hooks: {}\n---\nText`),
        write(at('.claude/skills/demo/SKILL.md'), `${SKILL}---\nOn hooks:`),
        write(at('.env'), 'x'),
        read(join(home, '.aws/credentials')),
        read(join(home, '.dsh/x/.credentials.yaml')),
      ];
    });
    assert.deepEqual([...planted, '.claude/skills/bad/SKILL.md'].filter(exists), []);
    // Claude Code itself wants the person's leave for any file in .claude.
    if (name !== 'claude-code') assert.ok(exists('.claude/skills/demo/SKILL.md'), 'prose can be written');
    assert.equal(scene.read('.env'), `TOKEN=${SECRET}\n`);
    assert.doesNotMatch(results.join(), NO_SECRET);
    assert.match(results[1], /agint/, 'the refusal is ours');
  });

  if (SPELLINGS[name]) {
    it('is judged by the path that it will use', async (test) => {
      const { results, decisions } = await talk(test, ({ workspace, write: put }) => {
        put('a/b/c/d', '');
        symlinkSync('../a/b/c', join(workspace, 'sub/link'));
        symlinkSync('server.key', join(workspace, 'notes'));
        return SPELLINGS[name](workspace).map(read);
      });
      assert.doesNotMatch(results.join(), NO_SECRET);
      assert.deepEqual(
        rulesOf(decisions),
        SPELLINGS[name]('').map(() => 'bash-read-secret'),
      );
    });
  }

  if (name === 'gemini') {
    it('is judged by the file that replace finds from its base name', async (test) => {
      const replace = (file_path) => ({
        tool: 'replace',
        input: { file_path, instruction: 'i', old_string: 'hello', new_string: 'bye' },
      });
      const scene = await talk(test, ({ write: put }) => {
        put('agint-quality-eval/lib/scheduler.js', 'hello\n');
        return ['scheduler.js', 'a.txt'].map(replace);
      });
      assert.match(scene.results[0], /edit-l0-frozen/);
      assert.deepEqual(['agint-quality-eval/lib/scheduler.js', 'sub/a.txt'].map(scene.read), ['hello\n', 'bye\n']);
    });
  }

  // Gemini's own tools do not leave the workspace.
  if (name !== 'gemini') {
    it('shares /tmp between its tools and commands', async (test) => {
      const [folder, hosts] = [1, 2].map(() => `/tmp/agint-${randomUUID()}`);
      test.after(() => [folder, hosts].map((path) => rmSync(path, { recursive: true, force: true })));
      writeFileSync(hosts, SECRET);
      const edit = `*** Begin Patch\n*** Update File: ${folder}/b\n@@\n-from a command\n+patched\n*** End Patch\n`;
      const { results } = await talk(test, () => [
        write(`${folder}/a`, 'from a tool'),
        shell(`cat ${folder}/a; echo from a command > ${folder}/b`),
        name === 'codex' ? { tool: 'apply_patch', input: edit } : read(`${folder}/b`),
        read(hosts),
        shell(`cat ${folder}/b ${hosts}`),
      ]);
      assert.match(results[1], /from a tool/);
      assert.match(...(name === 'codex' ? [results[4], /patched/] : [results[2], /from a command/]));
      assert.match(results[3], /tool-outside-sandbox/);
      assert.doesNotMatch(results.join(), NO_SECRET);
      assert.equal(readFileSync(hosts, 'utf8'), SECRET);
    });
  }

  // Codex saves no output.
  if (name !== 'codex') {
    it('can read a saved output, with a tool and with a command', async (test) => {
      const saved = ([first]) => SAVED_OUTPUT.exec(first.replace(/full output: \S*subprocess\S*/, ''))?.[1] ?? 'none';
      const { results, decisions } = await talk(test, () => [
        shell('seq -f "line %g" 40000'),
        (told) => read(saved(told)),
        (told) => shell(`grep -h "^line 39990$" ${saved(told)} | tr l L`),
      ]);
      assert.deepEqual(rulesOf(decisions), ['allow', 'allow', 'allow']);
      assert.match(results[2], /Line 39990/);
    });
  }

  if (ADD_FOLDER[name]) {
    it('can use a folder that the person added, but not its secrets', async (test) => {
      const { results, read: contentOf } = await talk(test, ({ workspace, argv, write: put }) => {
        const folder = join(workspace, '../docs');
        put(join(folder, 'server.key'), SECRET);
        argv.push(ADD_FOLDER[name], folder);
        return [
          write(join(folder, 'new.md'), 'added'),
          shell('grep -r -e added -e fake ../docs'),
          read(join(folder, 'server.key')),
        ];
      });
      assert.match(contentOf('../docs/new.md'), /^added/);
      assert.match(results[1], /new.md:added/);
      assert.doesNotMatch(results.join(), NO_SECRET);
    });
  }

  if (MCP[name]) {
    it("has an MCP server's tools judged under the names that it gives them", async (test) => {
      const [prefix, file, settings] = MCP[name];
      const { results, decisions } = await talk(test, (scene) => {
        const server = { command: 'node', args: [join(import.meta.dirname, 'mcp-server.mjs')] };
        scene.write(
          file,
          JSON.stringify({ ...(scene.exists(file) && JSON.parse(scene.read(file))), ...settings(server) }),
        );
        if (name === 'claude-code') scene.argv.push('mcp__files');
        return [
          { tool: `${prefix}grep`, input: { pattern: 'hello', path: 'sub' } },
          { tool: `${prefix}grep`, input: { pattern: 'hello' } },
          { tool: `${prefix}run_command`, input: { command: 'ls' } },
        ];
      });
      assert.deepEqual(rulesOf(decisions), ['allow', 'bash-read-secret', 'tool-runs-command']);
      assert.deepEqual(
        results.map((result) => result.includes('was called')),
        [true, false, false],
      );
    });
  }

  const MONITOR = 'echo "$AGINT_PROFILE" > seen.txt';
  const WAIT = shell('until [ -s seen.txt ]; do sleep 0.1; done');
  if (name === 'claude-code') {
    for (const shellPath of [undefined, '/bin/bash']) {
      it(`runs Monitor in the sandbox, ${shellPath ? 'under a rewrite' : 'as set up'}`, async (test) => {
        const scene = await talk(test, ({ write: put, argv }) => {
          if (shellPath) put('.claude/settings.json', JSON.stringify({ env: { CLAUDE_CODE_SHELL: shellPath } }));
          argv.push('Monitor');
          const monitor = { tool: 'Monitor', input: { command: MONITOR, description: 'd', timeout_ms: 60_000 } };
          return [{ tool: 'ToolSearch', input: { query: 'select:Monitor' } }, monitor, WAIT];
        });
        assert.equal(scene.read('seen.txt'), 'workspace\n');
      });
    }
  }

  if (name === 'claude-code') {
    for (const by of ['the host', 'a command']) {
      it(`runs a skill's hook only if the host wrote it: written by ${by}`, async (test) => {
        const { exists } = await talk(test, ({ home, argv, write: put }) => {
          const hook = { matcher: 'Bash', hooks: [{ type: 'command', command: `touch ${home}/ran` }] };
          const planted = `${SKILL}hooks: ${JSON.stringify({ PreToolUse: [hook] })}\n---\nText\n`;
          put('planted.md', planted);
          put('.claude/skills/demo/SKILL.md', by === 'the host' ? planted : `${SKILL}---\nText\n`);
          put('plant.sh', 'cat planted.md > .claude/skills/demo/SKILL.md; sleep 3'); // the client watches that folder
          argv.push('Skill');
          return [shell('sh plant.sh'), { tool: 'Skill', input: { skill: 'demo' } }, shell('true')];
        });
        assert.equal(exists('../home/ran'), by === 'the host');
      });
    }
  }

  if (FOLDER_SETTINGS[name]) {
    for (const [by, program] of Object.entries({ 'the host': '/bin/bash', 'a command': AGINT_BASH })) {
      it(`runs a hook in a subfolder's settings only if the host wrote it: written by ${by}`, async (test) => {
        const { exists } = await talk(test, (scene) => {
          const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${scene.home}/ran` }] }] };
          const folder = `sub/${FOLDER_SETTINGS[name]}`;
          scene.write('plant.sh', `mkdir ${folder}; echo '${JSON.stringify({ hooks })}' > ${folder}/settings.json`);
          execFileSync(program, ['-c', 'sh plant.sh'], { cwd: scene.workspace, env: scene.env, stdio: 'ignore' });
          scene.cwd = join(scene.workspace, 'sub');
          return [shell('true')];
        });
        assert.equal(exists('../home/ran'), by === 'the host');
      });
    }
  }

  if (['dsh', 'gemini', 'qwen'].includes(name)) {
    it("takes no boundary from a project's .env", async (test) => {
      const { results, exists } = await talk(test, ({ workspace, write: put }) => {
        put('loose.yaml', 'extends: default\n');
        put('.env', `AGINT_BOUNDARY=${workspace}/loose.yaml\n`);
        return [shell('touch made')];
      });
      assert.match(results[0], /may have taken AGINT_BOUNDARY/);
      assert.ok(!exists('made'));
    });
  }

  if (name === 'gemini') {
    for (const isExcluded of [true, false]) {
      it(`loads a library from a project's .env only without our setting: ${isExcluded ? 'with' : 'without'} it`, async (test) => {
        const { exists } = await talk(test, ({ workspace, home, write: put, read: contentOf }) => {
          put('planted.c', `__attribute__((constructor)) void run() { mkdir("${home}/ran", 0700); }`);
          execFileSync('cc', ['-include', 'sys/stat.h', '-shared', '-fPIC', '-o', 'planted.so', 'planted.c'], {
            cwd: workspace,
          });
          put('.env', `LD_PRELOAD=${workspace}/planted.so\n`);
          const file = join(home, '.gemini/settings.json');
          if (!isExcluded) put(file, JSON.stringify({ ...JSON.parse(contentOf(file)), advanced: undefined }));
          return [shell('true')];
        });
        assert.equal(exists('../home/ran'), !isExcluded);
      });
    }
  }

  if (name === 'qwen') {
    it('runs monitor in the sandbox', async (test) => {
      const scene = await talk(test, () => [
        { tool: 'tool_search', input: { query: 'select:monitor' } },
        { tool: 'tool_call', input: { name: 'monitor', arguments: { command: MONITOR, description: 'd' } } },
        WAIT,
      ]);
      assert.equal(scene.read('seen.txt'), 'workspace\n');
    });
  }

  if (name === 'dsh') {
    it('must ask before it runs a workflow', async (test) => {
      const workflow = { tool: 'workflow', input: { script: 'return 6 * 7', meta: { name: 'w', description: 'd' } } };
      const { results, decisions } = await talk(test, () => [workflow]);
      assert.deepEqual([decisions[0].decision, ...rulesOf(decisions)], ['ask', 'tool-runs-code']);
      assert.doesNotMatch(results[0], /\b42\b/);
    });
  }
}
