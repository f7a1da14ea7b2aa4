// The shape of a complete boundary. Importing it loads zod, so the path of a command imports only its types.
import { z } from 'zod';
import { DURATION, SIZE } from './units.js';

const text = z.string().min(1);
const names = z.array(text);
const path = text.regex(
  /^(?!~[^/])(?!\$(?!(?:HOME|AGINT_HOME|AGINT_WORKSPACE|DSH_HOME|TMPDIR)(?:\/|$)))/,
  'a path may start with ~/, $HOME, $AGINT_HOME, $AGINT_WORKSPACE, $DSH_HOME or $TMPDIR, and no other name',
);
const paths = z.array(path);
const pathConstraint = z.strictObject({ paths });
const count = z.int().positive();
const duration = z
  .string('expected a time such as 300s, 5m or 1h')
  .regex(DURATION, 'expected a time such as 300s, 5m or 1h');
const size = z.string('expected a size such as 512MB or 4GiB').regex(SIZE, 'expected a size such as 512MB or 4GiB');
const syscalls = z.array(z.string().regex(/^[a-z0-9_]+$/, 'expected the name of a system call'));
const oneOrMore = z.union([text, names.min(1)]);

const accessConstraints = {
  host_root: pathConstraint,
  host_etc: pathConstraint,
  ssh_keys: pathConstraint,
  secrets: z.strictObject({
    paths,
    except: paths,
    except_certificates: paths,
    except_virtualenvs: paths,
    except_directories: paths,
    except_dependencies: paths.default([
      'node_modules/[!.]*/',
      'site-packages/*/',
      'dist-packages/*/',
      'vendor/bundle/',
    ]),
    except_own: z.boolean().default(true).describe('What a command wrote is no secret, until the host changes it.'),
    except_committed: z.boolean().default(true).describe('Content that git holds is not hidden.'),
  }),
  recursive_removal: pathConstraint,
  sandbox_escape: z.strictObject({ programs: names }),
  detached_processes: z.strictObject({ allow: names }),
  outbound_secrets: z.strictObject({ token_prefixes: names, token_names: names, private_messages: paths }),
  boundary_files: pathConstraint,
  evolution_log: pathConstraint,
  decision_records: pathConstraint,
  rule_store: pathConstraint.default({ paths: ['$DSH_HOME/storages/agint_rules.json'] }),
  l0_frozen: z.strictObject({
    files: z.array(
      z.strictObject({
        path,
        declarations: names.optional().describe('The frozen JavaScript declarations.'),
        table: count.optional().describe('The frozen Markdown table, counted from 1.'),
        section: text.optional().describe('The heading of the frozen Markdown section.'),
        red_line: z.boolean().optional().describe('No signature opens this part.'),
      }),
    ),
    markers: z
      .strictObject({ tag: text, paths })
      .default({ tag: '@frozen', paths: ['agint-quality-*/'] })
      .describe('The gate also freezes the JavaScript declarations in these paths that a comment marks with the tag.'),
  }),
  host_executed: pathConstraint.extend({
    except: paths.default([]).describe('Taken off the built-in list of what the host runs in any folder.'),
  }),
};

const changeConstraints = {
  change_size: z.strictObject({ max_lines: count, exempt: paths }),
  dependency_audit: z.strictObject({ fail_at: z.enum(['info', 'low', 'moderate', 'high', 'critical']) }),
  plugin_contract: z.strictObject({ plugins: text, contracts: text }),
  regression_cases: z.strictObject({ minimum: count, scenarios: text }),
  l0_change: z.strictObject({
    allowed_signers: text,
    owner: text,
    delegates: names,
    shadow_days: count,
    keep_minor_releases: count,
    failure_patterns: text,
  }),
  shadow_period: z.strictObject({ paths, days: count }),
  migration_plan: z.strictObject({ path: text }),
  deploy_rate: z.strictObject({ max_automatic: z.int().nonnegative(), days: count }),
  phase_order: z.strictObject({
    before_rollout: z.array(z.enum(['static', 'sandbox', 'integration'])),
    sandbox_command: text.optional().describe('The one command whose result counts for phase 2.'),
  }),
  red_lines: z.strictObject({
    required_calls: names,
    rule_paths: paths,
    profile_patches: paths.default(['cordis.patch.yml']),
    test_paths: paths,
  }),
};

const evalProfile = z.strictObject({
  network: z.literal('denied', 'the eval profile can never have a network; set workspace_permissions.network instead'),
  filesystem: z.literal('read-only'),
  writable_paths: paths,
  process: z.literal('no-fork, no-exec'),
  max_execution_time: duration,
  max_memory: size,
  max_cpu: z.number().positive(),
  max_open_files: count,
  syscall_filter: z.literal('default-deny'),
  user_namespace: z.literal('isolated'),
  allowed_syscalls: syscalls,
  runtime_syscalls: syscalls,
  denied_syscalls: syscalls,
});

const destination = z
  .string()
  .regex(
    /^(?:(?:\*\.)?[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?$/,
    'expected a host such as example.com, *.example.com, example.com:8443 or [::1]:8080',
  );

const port = count.max(65535);
const variable = z.string().regex(/^[A-Za-z_]\w*$/, 'expected the name of a variable');

const credential = z
  .strictObject({
    variable,
    hosts: z.array(destination).describe('Only these get the real value. They must be allowed too.'),
    file: path.regex(/^[/~$]|^\.\//, 'expected a path that starts with /, ~/, ./ or $NAME').optional(),
    command: text.optional().describe('A shell command that prints the value. It runs on the host.'),
  })
  .refine(({ file, command }) => !(file && command), 'a credential has either a file or a command, not both');

const workspaceProfile = z.strictObject({
  network: z.union(
    [z.literal('denied'), z.strictObject({ allow: z.array(destination) })],
    'expected denied or {allow: [HOST, …]}',
  ),
  ports: z.array(port),
  host_ports: z.array(port).default([]).describe("Ports of the host's loopback that appear on the sandbox's."),
  credentials: z.array(credential).default([]).describe('Variables of which commands see only a stand-in.'),
  ssh_agent: z.boolean().default(false).describe("Commands may list and sign with the operator's ssh agent."),
  env_stand_ins: z.boolean().default(true).describe('A program reads a .env as its public values and stand-ins.'),
  env_public: z.array(text).default([]).describe('The variables that keep their real values there.'),
  readable_paths: paths,
  toolchain_paths: paths,
  path_programs: z.boolean().default(true).describe("What is on the caller's PATH is shown, with what it needs."),
  tool_settings: z.boolean().default(true).describe("Package managers' settings are carried in, less credentials."),
  package_caches: z.boolean().default(true).describe("The host's package caches can be read; writes stay private."),
  etc_paths: z
    .array(z.string().regex(/^\/etc(?:\/(?!\.\.?(?:\/|$))[^/*]+)+$/, 'expected a path beneath /etc'))
    .default([])
    .describe('Further world-readable files of /etc, for programs to use.'),
  devices: z
    .array(z.string().regex(/^\/dev(?:\/(?!\.\.?(?:\/|$))[^/*]+)+$/, 'expected a path beneath /dev'))
    .default([])
    .describe("Character devices to pass in, such as a GPU's."),
  debugging: z.boolean().default(false).describe("Allows ptrace among a command's own processes."),
  writable_paths: paths,
  environment: names,
  max_execution_time: duration,
  max_memory: size,
  max_cpu: z.union([z.literal('unlimited'), z.number().positive()], 'expected a number of cores or unlimited'),
  max_processes: count,
  session_idle_time: duration,
  max_session_time: duration,
  ask_wait: z
    .union([z.literal('0s'), duration], 'expected a time such as 0s, 90s or 5m')
    .default('0s')
    .describe('How long an ask waits for an answer.'),
  ask_notifier: text.optional().describe('A program that is run on the host whenever something waits for a person.'),
});

const userRule = z.strictObject({
  id: z.string().regex(/^[\w][\w.:-]*$/, 'an id is made of letters, digits and _ . : -'),
  action: z.enum(['deny', 'ask', 'advisory']),
  reason: text,
  advice: text.optional().describe('What to do instead.'),
  code: text.optional(),
  tool: text.optional().describe('The tool that the rule is for: bash, another name, or * for all.'),
  pattern: text.optional().describe('A regular expression, matched against each simple command.'),
  flags: z
    .string()
    .regex(/^[gimsu]*$/, 'the flags are i, m, s, u and g')
    .optional(),
  program: oneOrMore.optional(),
  subcommand: oneOrMore.optional(),
  arguments: z.union([names, z.array(names)]).optional(),
  unless_arguments: names.optional(),
  paths: paths.optional(),
  access: z
    .array(z.enum(['read', 'write', 'remove']))
    .min(1)
    .optional(),
  examples: z.strictObject({ match: names.optional(), no_match: names.optional() }).optional(),
});

const undo = z.strictObject({
  snapshots: z
    .enum(['on', 'required', 'off'])
    .default('on')
    .describe('With required, nothing runs unless it can be undone.'),
  keep_for: duration.default('7d'),
  store_size: size.default('4GiB').describe('For each workspace.'),
  largest_file: size.default('100MB'),
  rebuildable: paths
    .default(['node_modules', './target', '.venv', '__pycache__', '.tox', '.gradle', '.next', '.turbo'])
    .describe('Directories whose content a full store drops first.'),
  rebuildable_markers: names
    .default(['pyvenv.cfg', 'CACHEDIR.TAG'])
    .describe('A directory that holds one of these files is rebuildable too.'),
});

export const boundarySchema = z.strictObject({
  version: z.literal(1),
  hard_constraints: z.strictObject({ ...accessConstraints, ...changeConstraints }),
  sandbox_permissions: evalProfile.describe('The eval profile.'),
  workspace_permissions: workspaceProfile.describe('The workspace profile.'),
  undo: undo.default(undo.parse({})),
  rules: z.array(userRule).default([]),
  disabled_rules: names.default([]).describe('Ids of rules to turn off. Red lines cannot be named.'),
  shadow: text.optional().describe('A candidate boundary: judged and logged, never enforced.'),
});

/** A complete, validated boundary, with `extends` and the workspace's file merged in. It is plain JSON. */
export type Boundary = z.infer<typeof boundarySchema>;
export type Constraints = Boundary['hard_constraints'];
export type Credential = z.infer<typeof credential>;
export type UserRule = z.infer<typeof userRule>;
export type RuleAction = UserRule['action'];
