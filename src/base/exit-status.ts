// The exit statuses of agint-bash.
export const EXIT_TIME_LIMIT = 124;
export const EXIT_FAILURE = 125;
export const EXIT_DENIED = 126;

// Those of agint-guard, which the interactive shell's helpers share.
export const EXIT_YES = 0;
export const EXIT_NO = 1;
export const EXIT_USAGE = 2;
export const EXIT_NEEDS_PERSON = 3;

export const DECISION_EXITS = { allow: EXIT_YES, deny: EXIT_NO, ask: EXIT_NEEDS_PERSON } as const;
