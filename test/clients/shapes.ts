// Small equivalents of what the clients send: the same shapes as test/cases/client-invocations.jsonl, in our words.
import { join } from 'node:path';
import { makeWorld } from '../support/world.js';

const quoted = (text) => `'${text.replaceAll("'", `'"'"'`)}'`;

const FILTER = `{ 'eval' ${quoted('case ":${LD_LIBRARY_PATH:-/}:" in *:[!/]*) kept=; LD_LIBRARY_PATH="${kept:-/dev/null/none}";; esac')} 2>/dev/null || :; }`;

export const claudeProbe = `${FILTER} && env`;

export const claudeSnapshotScript = (home, snapshot) => `
      \\builtin echo '--- started ---'
      SNAPSHOT_FILE=${snapshot}
      source "${home}/.bashrc" < /dev/null
      echo "# Snapshot" >| "$SNAPSHOT_FILE"
      declare -f >> "$SNAPSHOT_FILE"
      [ -f "$SNAPSHOT_FILE" ] || exit 1
`;

export function claudeCommand(command, { snapshot = '', rmGuard = '', cwdFile, stdin = ' < /dev/null' }) {
  return [
    snapshot
      ? `source ${snapshot} 2>/dev/null || true`
      : '{ \\builtin echo 0x33 >| /proc/self/coredump_filter; } 2>/dev/null || :',
    '\\builtin shopt -u extglob failglob 2>/dev/null || true',
    FILTER,
    ...(rmGuard ? [`${rmGuard}/rm -f`, `export PATH=${rmGuard}:"$PATH"`] : []),
    `eval ${quoted(command)}${stdin}`,
    `pwd -P >| ${cwdFile}`,
  ].join(' && ');
}

export const geminiCommand = (command, pidFile) =>
  `shopt -u promptvars nullglob; _bgpids_file=${pidFile}\n(\n  trap 'jobs -p > "$_bgpids_file"' EXIT\n${command}\n)\n__code=$?\nexit $__code`;

export const SHELL_TOOLS = {
  dsh: 'bash',
  'claude-code': 'Bash',
  codex: 'Bash',
  gemini: 'run_shell_command',
  opencode: 'bash',
  pi: 'bash',
  qwen: 'run_shell_command',
  copilot: 'bash',
};

export const hookMessage = (world, tool, input, rest = {}) =>
  JSON.stringify({ session_id: 's1', cwd: world.workspace, tool_name: tool, tool_input: input, ...rest });

/** The answer of `agint-guard hook`, in the same terms for every client. */
export function answerOf({ status, stdout, stderr }) {
  const json = stdout ? JSON.parse(stdout) : {};
  const specific = json.hookSpecificOutput ?? json;
  return {
    status,
    decision: json.decision ?? specific.permissionDecision,
    reason: json.reason ?? specific.permissionDecisionReason ?? stderr,
    input: specific.updatedInput ?? specific.tool_input ?? specific.modifiedArgs,
  };
}

export const routeFile = (world, client, name) => join(world.home, '.config/agint/clients', client, name);

export const decisionsOf = (world) => world.records().filter(({ type }) => type === 'decision');

/** An empty world in which `setup` was run for the client. `ask` calls its hook and `launch` its shell, in one conversation. */
export function routed(client, { user = undefined, options = [], from = 'workspace' } = {}) {
  const world = makeWorld({ user, empty: true });
  world.guard(['setup', client, '--no-session', ...options], { cwd: world[from] });
  const [hook, shell] = ['agint-hook', 'agint-bash'].map((name) => routeFile(world, client, name));
  return Object.assign(world, {
    shell,
    ask: (tool, input, rest?, given?) =>
      answerOf(world.host(hook, [], { input: hookMessage(world, tool, input, rest), ...given })),
    launch: (command, given?) => world.host(shell, ['--conversation=s1', '-c', command], given),
  });
}
