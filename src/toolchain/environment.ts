import { systemBash } from '../base/programs.js';
import { wildcard } from '../base/wildcard.js';
import type { Environment, Places, Profile } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { withStandIn } from '../tokens/stand-in.js';

import { homeVariables, settingVariables } from './values.js';

const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

// These make bash or its loader run code, or read a command differently, before the judged text. No allowlist opens them.
const NEVER_INHERITED =
  /^(?:BASH.*|ENV|SHELLOPTS|POSIXLY_CORRECT|POSIX_PEDANTIC|PS[0-4]|PROMPT_COMMAND|MAILPATH|IFS|CDPATH|GLOBIGNORE|EXECIGNORE|LD_PRELOAD|LD_AUDIT|GCONV_PATH|PWD|OLDPWD)$/;

/** The caller's proxy cannot be reached from inside, and its address may hold a password. */
const CALLERS_PROXY = /^(?:(?:npm_config_)?(?:https?|ftp|all)|npm_config)_proxy$/i;

/** The whole environment of a command. */
export function sandboxEnvironment(
  boundary: Boundary,
  places: Places,
  profile: Profile,
  hostEnv: Environment,
): Record<string, string> {
  const isListed = wildcard(boundary.workspace_permissions.environment);
  const { tool_settings, debugging } = boundary.workspace_permissions;
  const env: Record<string, string> = tool_settings && profile !== 'eval' ? settingVariables(hostEnv) : {};
  for (const name of Object.keys(hostEnv)) {
    const value =
      isListed(name) && !NEVER_INHERITED.test(name) && !CALLERS_PROXY.test(name) ? hostEnv[name] : undefined;
    if (value !== undefined) env[name] = value;
  }
  for (const { variable } of boundary.workspace_permissions.credentials) {
    const value = hostEnv[variable]?.trim();
    if (value) Object.assign(env, withStandIn(env, variable, value));
  }
  const user = hostEnv.USER || hostEnv.LOGNAME;
  return {
    // The leak check traces its own process, and fails the program if it may not.
    ...(!(debugging && profile !== 'eval') && { LSAN_OPTIONS: 'detect_leaks=0' }),
    ...homeVariables(boundary, places),
    ...env,
    ...(user && { USER: user, LOGNAME: user }),
    PATH: env.PATH || DEFAULT_PATH,
    HOME: places.sandboxHome,
    SHELL: systemBash() ?? '/bin/bash',
    TMPDIR: profile === 'eval' ? places.tmpDir : '/tmp',
    AGINT_SANDBOX: '1',
    AGINT_WORKSPACE: places.workspace,
    AGINT_HOME: places.agintHome,
    AGINT_PROFILE: profile,
  };
}

/** Whether listing the variable would pass it on. */
export function wouldBeInherited(name: string, boundary: Boundary, places: Places): boolean {
  const permissions = { ...boundary.workspace_permissions, environment: [name] };
  const widened = { ...boundary, workspace_permissions: permissions };
  return sandboxEnvironment(widened, places, 'workspace', { [name]: 'given' })[name] === 'given';
}
