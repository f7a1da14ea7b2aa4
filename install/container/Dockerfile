FROM node:22-bookworm

RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/*

# Put the package's tarball beside this file.
COPY agint-bash-*.tgz /tmp/
RUN npm install --global /tmp/agint-bash-*.tgz && rm /tmp/agint-bash-*.tgz

# A volume takes its owner from here. It keeps the log when the container is rebuilt.
USER node
RUN mkdir -p /home/node/.local/state
