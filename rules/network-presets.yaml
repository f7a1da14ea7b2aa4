# The hosts that `agint-guard init --preset NAME` allows.
npm: ["*.npmjs.org", "*.yarnpkg.com"]
pypi: [pypi.org, "*.pythonhosted.org"]
github: [github.com, api.github.com, codeload.github.com, "*.githubusercontent.com"]
