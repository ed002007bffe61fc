# One node beside an application. See docs/deploy.md.
name: braidmq

services:
  braidmq:
    build: ../..
    restart: unless-stopped
    # A clean stop may take 25 s.
    stop_grace_period: 30s
    environment:
      BRAIDMQ_ADMIN_PASSWORD: ${BRAIDMQ_ADMIN_PASSWORD:?choose a password for the user admin}
      # Kafka clients reconnect to the address that they are told: containers to braidmq:9092,
      # and programs on this machine, which come in by port 29092, to 127.0.0.1:9092.
      BRAIDMQ_ADVERTISED_HOST: braidmq
      BRAIDMQ_KAFKA_LISTENER: 29092=127.0.0.1:9092
    ports:
      - 127.0.0.1:3000:3000
      - 127.0.0.1:9092:29092
      - 127.0.0.1:1883:1883
      - 127.0.0.1:5672:5672
    volumes:
      - data:/data

  # Put yours here. It reaches Kafka at braidmq:9092, MQTT at braidmq:1883 and AMQP at braidmq:5672.
  app:
    image: node:24-bookworm-slim
    init: true
    user: node
    command: [node, /app.mjs]
    restart: unless-stopped
    depends_on:
      braidmq:
        condition: service_healthy
    environment:
      BROKER_URL: http://braidmq:3000
      BROKER_USER: admin
      BROKER_PASSWORD: ${BRAIDMQ_ADMIN_PASSWORD}
    volumes:
      - ./app.mjs:/app.mjs:ro

volumes:
  data:
