// Git does not see a secret, and so would call a tree clean that is not. This says which files it was kept from.
import { basename } from 'node:path';
import { FileCache } from '../base/file-cache.js';
import { isWithin, parentOf } from '../base/paths.js';
import { listed } from '../base/text.js';
import { keyOf } from '../paths/git/config.js';
import { pathFrom } from '../paths/git/config-files.js';
import { repositoryAround, repositoryAt } from '../paths/git/repository.js';
import { ignoreTest } from '../paths/ignored.js';
import type { Survey } from '../paths/survey.js';
import type { FileRules } from '../sandbox/monitor/rules.js';
import type { Part } from '../sandbox/part.js';
import type { Committed } from './committed.js';
import type { SecretFiles } from './policy.js';

const SUBCOMMANDS = ['status', 'add', 'commit', 'stash', 'diff'];
const MOST_NAMED = 5;

const unignored = new FileCache<string[]>();

export function keptFromGit(rules: FileRules, secrets: SecretFiles, committed: Committed): Part {
  const folders = new Set<string>();
  const keptIn = (workTree: string): string[] => {
    const { survey } = rules;
    const tracked = [...committed.tracked(survey)].flatMap(([path, file]) => (file.workTree === workTree ? path : []));
    const kept: string[] = [];
    for (const path of new Set([
      ...tracked,
      ...unignored.get([survey, workTree], () => notIgnored(survey, workTree)),
    ])) {
      const file = rules.fileNamed(path);
      if (file.stats && secrets.isClosed(file) && kept.push(path.slice(workTree.length + 1)) > MOST_NAMED) break;
    }
    return kept;
  };
  return {
    beforeExec({ executable, argv }, cwd) {
      if (basename(executable) !== 'git' || !argv.some((word) => SUBCOMMANDS.includes(word))) return;
      folders.add(argv[1] === '-C' ? pathFrom(cwd, argv[2] ?? '', '') : cwd);
    },
    settle() {
      const workTrees = new Set([...folders].flatMap((folder) => repositoryAround(`${folder}/.git`)?.workTree ?? []));
      folders.clear();
      const kept = [...workTrees].flatMap(keptIn);
      const names = listed(kept.slice(0, MOST_NAMED)) + (kept.length > MOST_NAMED ? ' and more' : '');
      const note = `Git was kept from ${names} (bash-read-secret), so it neither shows nor commits a change there. Have git ignore what is secret; the operator can commit the rest.`;
      return { notes: kept.length > 0 ? [note] : [] };
    },
  };
}

function notIgnored({ concealed, user, repositories }: Survey, workTree: string): string[] {
  const own = user.settings.findLast((entry) => keyOf(entry) === 'core.excludesfile')?.value ?? '~/.config/git/ignore';
  const outer = [pathFrom(workTree, own, user.home), `${repositoryAt(workTree)?.commonDir}/info/exclude`];
  const isListed = ignoreTest(workTree, outer);
  const others = new Set([`${workTree}/.git`, ...repositories.map((each) => each.workTree)]);
  const isSeen = (path: string, isDirectory: boolean): boolean =>
    path === workTree || (!others.has(path) && !isListed(path, isDirectory) && isSeen(parentOf(path), true));
  return concealed.filter((path) => isWithin(path, workTree) && isSeen(path, false));
}
