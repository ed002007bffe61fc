# Three nodes on one machine. See docs/deploy.md.
name: braidmq-cluster

x-environment: &environment
  BRAIDMQ_ADMIN_PASSWORD: ${BRAIDMQ_ADMIN_PASSWORD:?choose a password for the user admin}
  BRAIDMQ_CLUSTER_SECRET: ${BRAIDMQ_CLUSTER_SECRET:?make one with openssl rand -hex 32}
  BRAIDMQ_ETCD: http://etcd:2379

x-node: &node
  build: ../..
  restart: unless-stopped
  # A clean stop may take 25 s.
  stop_grace_period: 30s
  networks: [default, coordination]
  depends_on: [etcd]
  healthcheck:
    test: [CMD, braidmq, health, --ready]

services:
  # One member is enough for one machine. On several, run three.
  etcd:
    image: quay.io/coreos/etcd:v3.5.21
    restart: unless-stopped
    command:
      - etcd
      - --data-dir=/data
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --listen-peer-urls=http://0.0.0.0:2380
      - --auto-compaction-retention=1h
    # It has no login, so only the nodes reach it.
    networks: [coordination]
    volumes:
      - etcd:/data

  braidmq-1:
    <<: *node
    environment:
      <<: *environment
      BRAIDMQ_NODE_ID: 1
      BRAIDMQ_ADVERTISED_HOST: braidmq-1
      BRAIDMQ_KAFKA_LISTENER: 29092=127.0.0.1:9092
    ports:
      - 127.0.0.1:3000:3000
      - 127.0.0.1:9092:29092
      - 127.0.0.1:1883:1883
      - 127.0.0.1:5672:5672
    volumes:
      - data-1:/data

  braidmq-2:
    <<: *node
    environment:
      <<: *environment
      BRAIDMQ_NODE_ID: 2
      BRAIDMQ_ADVERTISED_HOST: braidmq-2
      BRAIDMQ_KAFKA_LISTENER: 29092=127.0.0.1:9093
    ports:
      - 127.0.0.1:3001:3000
      - 127.0.0.1:9093:29092
      - 127.0.0.1:1884:1883
      - 127.0.0.1:5673:5672
    volumes:
      - data-2:/data

  braidmq-3:
    <<: *node
    environment:
      <<: *environment
      BRAIDMQ_NODE_ID: 3
      BRAIDMQ_ADVERTISED_HOST: braidmq-3
      BRAIDMQ_KAFKA_LISTENER: 29092=127.0.0.1:9094
    ports:
      - 127.0.0.1:3002:3000
      - 127.0.0.1:9094:29092
      - 127.0.0.1:1885:1883
      - 127.0.0.1:5674:5672
    volumes:
      - data-3:/data

networks:
  coordination:
    internal: true

volumes:
  etcd:
  data-1:
  data-2:
  data-3:
