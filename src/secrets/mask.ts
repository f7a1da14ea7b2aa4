/**
 * What git reads in place of a secret, and the first line of a `.env`'s view. By it, src/native/preload/git-view.c keeps
 * both out of a repository.
 */
export const MASK_TEXT = '# agint-bash: the security boundary hides this file (bash-read-secret).\n';
