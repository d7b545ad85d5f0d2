# The whole system on a laptop, without a GPU:
#   export OPINIONSTREAM_TOKEN=$(openssl rand -hex 16); echo "$OPINIONSTREAM_TOKEN"
#   docker compose up --build
# The dashboard is then on http://127.0.0.1:8050, with that password, and Kafka on 127.0.0.1:9092.
name: opinionstream

x-opinionstream: &opinionstream
  build: {context: ., target: worker}
  restart: on-failure
  read_only: true
  tmpfs: [/tmp]
  depends_on:
    kafka: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.3.1
    env_file: k8s/overlays/demo/broker.env
    environment: # one more listener, for programs on the laptop itself
      KAFKA_LISTENERS: PLAIN://:9092,CONTROLLER://localhost:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: PLAIN://kafka:9092,HOST://127.0.0.1:9092
    ports: ["127.0.0.1:9092:9094"]
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 10s
      timeout: 20s
      retries: 12

  redis:
    image: redis:8.8.0-alpine
    command: [--maxmemory, 256mb, --maxmemory-policy, allkeys-lru, --save, ""]

  worker:
    <<: *opinionstream
    build: {context: ., target: embedded}
    command: [run, --brokers=kafka:9092, "--redis=redis://redis:6379"]
    stop_grace_period: 30s
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_started}

  trends:
    <<: *opinionstream
    command: [dashboard, --brokers=kafka:9092, --host=0.0.0.0, --port=8050, --store=/data/trends.duckdb]
    environment:
      OPINIONSTREAM_TOKEN: ${OPINIONSTREAM_TOKEN:?set it to the dashboard's password, of 12 characters or more}
    ports: ["127.0.0.1:8050:8050"]
    volumes: [trends:/data]
    stop_grace_period: 60s

  sample:
    <<: *opinionstream
    command: [send, /opt/sample.jsonl, --topic=reviews, --brokers=kafka:9092]

volumes:
  kafka:
  trends:
