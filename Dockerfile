FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# The image holds what the npm package holds, with the versions of the lock file.
RUN npm pack && mkdir -p /opt/braidmq && tar -xzf braidmq-*.tgz -C /opt/braidmq --strip-components=1
WORKDIR /opt/braidmq
# Next's compiler, 100 MB, is of no use after the build.
RUN cp /src/package-lock.json . && npm ci --omit=dev --ignore-scripts && rm -rf node_modules/@next/swc-*

FROM node:24-bookworm-slim
COPY --from=build /opt/braidmq /opt/braidmq
RUN ln -s /opt/braidmq/bin/braidmq /usr/local/bin/braidmq && mkdir /data && chown 1000:1000 /data
# The image's user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV BRAIDMQ_HOST=0.0.0.0 BRAIDMQ_DATA_DIR=/data
VOLUME /data
# HTTP, Kafka, MQTT, AMQP, other nodes
EXPOSE 3000 9092 1883 5672 9093
HEALTHCHECK --interval=10s --timeout=10s --start-period=2m CMD ["braidmq", "health"]
ENTRYPOINT ["braidmq"]
CMD ["serve"]
