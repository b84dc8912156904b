# `docker compose up` runs a simulation on Apache Kafka, shows it live, and leaves it and its report in ./runs.
#
#   RECLOOP_DATA   your own log, as a file or folder; by default one is generated
#   RECLOOP_ARGS   options of `recloop run`, such as "--algorithm gru4rec --config my.toml"
#   RECLOOP_NAME   the run's name, on Kafka and under ./runs; "compose" by default
#   VIEW_PORT      where the live view is on 127.0.0.1; 8400 by default
#   KAFKA_PORT     where the broker listens on 127.0.0.1; 9092 by default

x-recloop: &recloop
  image: ${COMPOSE_PROJECT_NAME:-recloop}-services
  pull_policy: never
  init: true
  depends_on:
    kafka: {condition: service_healthy}

x-service: &service
  <<: *recloop
  restart: on-failure:5
  entrypoint: [recloop, service, --broker, "kafka:19092", --name, "${RECLOOP_NAME:-compose}"]

services:
  coordinator: {<<: *service, command: [coordinator]}
  seeder: {<<: *service, command: [seeder]}
  recommender: {<<: *service, command: [recommender]}
  listener: {<<: *service, command: [listener]}

  # Starts or resumes the run, keeps the archiver beside it, and writes the report.
  run:
    <<: *recloop
    build: .
    pull_policy: build  # At every `up`, so that the image is never older than the checkout.
    # Root only until the script has become the owner of this folder, whose uid no image can know.
    user: root
    entrypoint: [simulate]
    environment:
      RECLOOP_DATA: ${RECLOOP_DATA:-}
      RECLOOP_ARGS: ${RECLOOP_ARGS:-}
      RECLOOP_NAME: ${RECLOOP_NAME:-compose}
    working_dir: /project
    volumes:
      - .:/project:ro
      - ./runs:/runs
      - type: bind
        source: ${RECLOOP_DATA:-.}
        target: /data/${RECLOOP_DATA:-none}
        read_only: true
        bind: {create_host_path: false}
      # The folder that holds the log, for an item table beside it.
      - type: bind
        source: ${RECLOOP_DATA:-none}/..
        target: /beside
        read_only: true
        bind: {create_host_path: true}

  view:
    <<: *recloop
    depends_on: [run]
    # The folder is there once the `run` service has started.
    entrypoint: [sh, -c, 'until [ -d "$$0" ]; do sleep 0.2; done; exec recloop view "$$0" --host 0.0.0.0 --port "$$1"']
    command: ["/runs/${RECLOOP_NAME:-compose}", "${VIEW_PORT:-8400}"]
    ports: ["127.0.0.1:${VIEW_PORT:-8400}:${VIEW_PORT:-8400}"]
    volumes: ["./runs:/runs:ro"]

  kafka:
    image: apache/kafka:4.1.2
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka-data:/var/lib/kafka/data"]
    # Its thousands of lines would bury the run's. `docker compose logs kafka` shows them.
    attach: false
    environment:
      CLUSTER_ID: cmVjbG9vcC1jb21wb3NlMQ
      KAFKA_HEAP_OPTS: -Xmx512m
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_MS: -1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD-SHELL, "KAFKA_HEAP_OPTS=-Xmx128m /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list"]
      interval: 10s
      timeout: 30s
      retries: 12

volumes:
  kafka-data:
