import { gitPart } from '../git/part.js';
import { Shadows } from '../git/shadows.js';
import { holderFor } from '../held/holder.js';
import { FailedCallsPart } from '../notes/failed-calls.js';
import { savedInPrivateHome, scaffoldOf } from '../notes/private-home.js';
import { execTally } from '../sandbox/exec-tally.js';
import { FileCalls } from '../sandbox/monitor/file-calls.js';
import type { OwnSandbox, SandboxContents, SandboxRequest } from '../sandbox/request.js';
import { requireLinux } from '../sandbox/requirements.js';
import { startSandbox } from '../sandbox/start.js';
import { keptFromGit } from '../secrets/kept-from-git.js';
import { installedPart } from '../toolchain/installed.js';
import { cacheArguments, hostCaches, overlayPart } from '../toolchain/overlays.js';
import { namedInEtc, systemPart } from '../toolchain/system.js';
import { fileRules, hostFacts } from './file-rules.js';
import { recorderFor } from './journaling.js';
import { mustAwaitSearch } from './search-wait.js';
import { linkGuard } from './tool-links.js';

function contentsOf(request: SandboxRequest): SandboxContents {
  const { userGit, programs, trees, shown } = hostFacts(request);
  const caches = hostCaches(request, request.hostEnv, trees);
  return {
    trees,
    arguments: [...shown, ...cacheArguments(caches)],
    inside() {
      const { rules, secrets, committed, git } = fileRules(request, trees);
      const recorder = recorderFor(request, rules);
      const judgeLink = linkGuard(request.places, request.hostEnv, rules);
      const files = new FileCalls(rules, holderFor(request.places), recorder, (question) =>
        mustAwaitSearch(question, rules) ? 'later' : judgeLink(question),
      );
      const parts = [
        ...[files, { settle: () => files.recorder.record(() => secrets.settle()) }, ...(git ? [git] : [])],
        gitPart(request, userGit, rules.survey),
        keptFromGit(rules, secrets, committed),
        new Shadows(request, files, committed, secrets),
        execTally(),
        savedInPrivateHome(request),
        new FailedCallsPart(request),
        systemPart(request),
        overlayPart(request, programs, trees, caches),
        installedPart(request, trees),
        ...(recorder ? [recorder] : []),
        ...(request.parts ?? []),
      ];
      return { files, parts, fromEtc: namedInEtc(request), scaffold: scaffoldOf(request, trees) };
    },
  };
}

export async function startWithParts(request: SandboxRequest): Promise<OwnSandbox> {
  requireLinux();
  return startSandbox(request, contentsOf(request));
}
