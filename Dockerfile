FROM node:26-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci
COPY . .
RUN npm run build

FROM node:26-bookworm-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
# --omit=dev keeps the build tools that are also optional peers, so prune those. Only the demo needs Foundry's chain.
RUN npm ci --omit=dev && npm pkg delete devDependencies && npm prune && rm -rf node_modules/@foundry-rs

FROM node:26-bookworm-slim
WORKDIR /app
ENV NODE_ENV=production TILL_HOST=0.0.0.0 PORT=8402 TILL_DATA_DIR=/data
COPY package.json LICENSE ./
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/server/cli/main.js /usr/local/bin/till && install -d -o node -g node -m 700 /data
# The `node` user, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /data
EXPOSE 8402
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/readyz`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["till"]
CMD ["serve", "--json"]
