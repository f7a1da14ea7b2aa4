# The hosts that `agint-guard init --preset NAME` allows.
npm: ["*.npmjs.org", "*.yarnpkg.com"]
pypi: [pypi.org, "*.pythonhosted.org"]
crates: [crates.io, "*.crates.io"]
go: [proxy.golang.org, sum.golang.org]
maven:
  [repo.maven.apache.org, repo1.maven.org, plugins.gradle.org, plugins-artifacts.gradle.org, services.gradle.org]
github: [github.com, api.github.com, codeload.github.com, ssh.github.com, "*.githubusercontent.com"]
gitlab: [gitlab.com, altssh.gitlab.com, registry.gitlab.com]
