# Package managers, build tools and linters. Their operands are mostly names of packages, targets and resources.
npm pnpm yarn:
  options:
    text: -w -m --workspace --filter --registry --tag --loglevel --access --otp
    read: --userconfig --globalconfig
    directory: -C --prefix --cwd
  operands: package
  subcommands:
    exec x dlx: { options: { text: -p --package, script: -c --call }, operands: command }
    config set get pkg search view info: { operands: text }
npx bunx pnpx uvx: { options: { text: -p --package --from --with, script: -c --call }, operands: command }
pip pipx:
  options: { text: -i --index-url, read: -r -c --requirement --constraint, write: -t --target }
  operands: package
uv poetry pipenv pdm hatch conda mamba micromamba bundle:
  options: { text: -n -p --name --python --with --group --extra, read: -r --env-file }
  operands: package
  subcommands: { run exec: { operands: command } }
apt apt-get apt-cache dnf yum apk brew gem composer rustup nvm: { operands: package }
dpkg dpkg-query: { operands: package, when: { -S --search: { operands: text } } }
apt-file: {}
go: { singleDash: true, options: { text: -run -bench -skip -ldflags -tags, write: -o }, operands: package }
cargo mvn mvnw gradle gradlew sbt ant dotnet just task rake tox nox ninja bazel bazelisk rpmbuild:
  { options: { text: -D --define }, operands: target }
vite ng next astro webpack parcel esbuild rollup: # these are paths of URLs
  { options: { text: --base --base-href --deploy-url --public-path --public-url --output-public-path }, operands: package }
cmake meson: # their settings say where things will be installed
  { options: { text: -D --prefix --sysconfdir --localstatedir --install-prefix }, operands: package }
configure: { operands: text } # its paths say where things will be installed
make gmake:
  options: { directory: -C --directory, read: -f --file --makefile }
  operands: target
venv virtualenv: { options: { text: -p --python --prompt }, operands: write }
dotenv: { options: { read: -e -f }, operands: command }

cc gcc g++ c++ clang clang++ rustc javac:
  options: { text: -D -U -l -x, name: -I -L, write: -o }
  operands: read
playwright cypress: { options: { text: -g --grep --grep-invert }, operands: package }
pytest py.test jest vitest mocha:
  options: { text: -k -m -t -g -p -W --grep --deselect --ignore --ignore-glob --testNamePattern }
  operands: read
tsc mypy pyright pylint flake8 pyflakes pycodestyle shellcheck yamllint hadolint jsonlint acorn:
  options: { text: --exclude --ignore --disable }
  operands: read
eslint prettier markdownlint stylelint biome ruff gofmt shfmt clang-format codespell:
  options: { text: --ignore-pattern --rule --exclude --ignore --stdin-filepath --stdin-filename }
  operands: read
  when: { --fix --write -w -i: { operands: edit } }
black isort rustfmt:
  options: { text: --exclude --skip }
  operands: edit
  when: { --check --diff --check-only: { operands: read } }
