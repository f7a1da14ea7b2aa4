# What the sandbox takes from the developer's machine, so that their tools behave as they do outside.

# Public facts and stores of programs, read-only. A store's sockets and settings are left out.
system:
  - /sys/devices/system/cpu
  - /sys/devices/system/node
  - /sys/kernel/mm/transparent_hugepage
  - /var/lib/dpkg
  - /var/lib/rpm
  - /var/lib/pacman/local
  - /var/cache/fontconfig
  - /nix/var/nix/profiles
  - /snap

# What a program in PREFIX/bin needs of PREFIX. `shared` is taken only where the prefix is not one of `crowded`, in
# which many programs keep their state.
prefix:
  always: [bin, sbin, lib, lib64, libexec, include, pyvenv.cfg]
  shared: [share, conda-meta, ssl, x86_64-conda-linux-gnu, aarch64-conda-linux-gnu, Cellar, opt, conf, jmods, release, pkg, src, VERSION, go.env]
  # A prefix has `shared` folders only if it has one of these, which a checkout of a project has not.
  marks: [conda-meta, Cellar, lib/node_modules, jmods, go.env, lib/pkgconfig, share/man]
  crowded: ["~", ~/.local]

# Shown although nothing on PATH leads to them.
libraries: [~/.local/lib]

# Commands read these and can write over them, privately. So they can with bin and lib of a prefix in the home.
caches:
  - ~/.npm/_cacache
  - ~/.cache/yarn
  - ~/.yarn/berry/cache
  - ~/.cache/pip
  - ~/.cache/node/corepack
  - ~/.cache/ms-playwright
  - ~/.cargo/registry
  - ~/.m2/repository
  - ~/.gradle/caches/modules-2
  - ~/.gradle/wrapper/dists
  - ~/go/pkg/mod/cache/download

# Settings, by an allowlist of keys. A key of a nested format is its path with dots, and takes all beneath it.
# A URL loses its user and password, and a value that looks like a token is left out.
settings:
  - files: [~/.npmrc]
    format: lines
    keys: &npm
      [registry, "@*:registry", ignore-scripts, save, save-exact, save-prefix, save-dev, package-lock, lockfile-version,
       engine-strict, legacy-peer-deps, strict-peer-deps, install-strategy, install-links, omit, include, fund, audit,
       audit-level, update-notifier, progress, loglevel, color, offline, prefer-offline, prefer-dedupe, before,
       min-release-age, minimum-release-age, "init-*", "init.*", prefix, nodedir, python, script-shell, "fetch-*",
       maxsockets, strict-ssl, replace-registry-host, omit-lockfile-registry-resolved, node-linker, shamefully-hoist,
       auto-install-peers, tag-version-prefix, git-tag-version, sign-git-tag, access]
  - files: [~/.config/pnpm/rc]
    format: lines
    keys: *npm
  - files: [~/.yarnrc]
    format: lines
    keys: [registry, "@*:registry", ignore-scripts, ignore-engines, save-prefix, prefix, "init-*", network-timeout,
           "--*.ignore-scripts", "--*.frozen-lockfile", "--*.exact", strict-ssl]
  - files: [~/.yarnrc.yml]
    format: yaml
    keys: [npmRegistryServer, "npmScopes.*.npmRegistryServer", enableScripts, enableTelemetry, enableGlobalCache,
           enableImmutableInstalls, nodeLinker, defaultSemverRangePrefix, httpTimeout, npmMinimalAgeGate]
  - files: [~/.pip/pip.conf, ~/.config/pip/pip.conf]
    format: lines
    keys: [index-url, extra-index-url, index, find-links, trusted-host, no-index, timeout, retries, require-virtualenv,
           require-hashes, only-binary, no-binary, prefer-binary, user, break-system-packages, disable-pip-version-check,
           no-cache-dir, no-compile, format, progress-bar]
  - files: [~/.cargo/config.toml, ~/.cargo/config]
    format: toml
    keys: [alias, build, profile, term, net, install, cargo-new, resolver, unstable, "target.*.linker",
           "target.*.rustflags", "target.*.runner", "source.*.replace-with", "source.*.registry", "source.*.directory",
           "registries.*.index", "registries.*.protocol", registry.default, http.timeout, http.multiplexing]
  - files: [~/.m2/settings.xml]
    format: xml
    keys: [settings.offline, settings.interactiveMode, settings.pluginGroups, settings.activeProfiles,
           "settings.mirrors.mirror.{id,name,url,mirrorOf,layout,blocked}",
           "settings.profiles.profile.{id,activation,repositories,pluginRepositories}",
           "settings.profiles.profile.properties.{maven.compiler.*,project.build.sourceEncoding,skipTests}"]
  - files: [~/.gradle/gradle.properties]
    format: lines
    keys: ["org.gradle.{caching,parallel,daemon,console,configureondemand,configuration-cache,workers.max,jvmargs}",
           "org.gradle.{warning.mode,logging.level,java.home,vfs.watch}", android.useAndroidX, kotlin.code.style]
  - files: [~/.config/go/env]
    format: lines
    keys: &go [GOPROXY, GOFLAGS, GOPRIVATE, GONOPROXY, GONOSUMDB, GOSUMDB, GOINSECURE, GOTOOLCHAIN, GO111MODULE, GOOS,
               GOARCH, GOAMD64, GOEXPERIMENT, CGO_ENABLED]

# The same settings as variables, which are inherited on the same terms. Case counts for nothing.
variables:
  - { prefix: npm_config_, keys: *npm }
  - { prefix: PIP_, keys: [index-url, extra-index-url, trusted-host, no-index, require-virtualenv, only-binary] }
  - { prefix: "", keys: *go }
  - { prefix: "", keys: [PNPM_HOME, PYTHONUSERBASE, RUSTFLAGS, RUSTUP_TOOLCHAIN, HOMEBREW_PREFIX, CONDA_DEFAULT_ENV,
                         ASAN_OPTIONS, UBSAN_OPTIONS, TSAN_OPTIONS] }

# Files for the sandbox's /etc, if the host has the folder. Chromium's own sandbox needs a namespace, which ours refuses.
etc_files:
  /etc/chromium.d/zz-agint-bash: export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"
