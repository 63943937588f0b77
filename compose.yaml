# docker compose up -d indexer-eth                 one chain, with the database and the broker
# docker compose up -d --scale worker=4            everything, with the dashboard on 127.0.0.1:8547
# docker compose run --rm flyway                   migrate with Flyway; otherwise the first indexer does it
#
# Variables come from .env beside this file, which must set the two passwords and the token: see docs/start/install.md.

x-environment: &environment
  POSTGRES_CONNECTION: postgresql://ethidx@postgres/ethidx
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
  RABBITMQ_URL: amqp://ethidx:${RABBITMQ_PASSWORD:?set RABBITMQ_PASSWORD in .env}@rabbitmq
  # For "${ETH_KEY}" and the like in conf/.
  ETH_KEY: ${ETH_KEY:-}
  BSC_KEY: ${BSC_KEY:-}
  APTOS_KEY: ${APTOS_KEY:-}

x-ethidx: &ethidx
  build: .
  environment: *environment
  depends_on:
    postgres: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:17
    command: postgres -c max_connections=300 -c shared_buffers=1GB -c max_wal_size=8GB
    environment:
      POSTGRES_USER: ethidx
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 1gb
    stop_grace_period: 5m
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ethidx]
      interval: 5s
      retries: 60

  rabbitmq:
    image: rabbitmq:4
    # Its data is kept under this name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: ethidx
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set RABBITMQ_PASSWORD in .env}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    restart: unless-stopped
    healthcheck:
      # rabbitmq-diagnostics, run as root at the first start, can leave a cookie that the server cannot read.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/5672"]
      interval: 5s
      retries: 60

  flyway:
    image: flyway/flyway:11
    profiles: [flyway]
    working_dir: /ethidx
    command: [-configFiles=conf/flyway.conf, migrate]
    environment:
      FLYWAY_URL: jdbc:postgresql://postgres/ethidx
      FLYWAY_USER: ethidx
      FLYWAY_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes: ["./conf:/ethidx/conf:ro", "./sql:/ethidx/sql:ro"]
    depends_on:
      postgres: { condition: service_healthy }

  indexer-eth:
    <<: *ethidx
    command: [--config, /etc/ethidx/ethereum.toml, --log-file, /var/log/ethidx/error.log]
    volumes: ["./conf:/etc/ethidx:ro", "logs-eth:/var/log/ethidx"]

  indexer-bsc:
    <<: *ethidx
    command: [--config, /etc/ethidx/bsc.toml, --log-file, /var/log/ethidx/error.log]
    volumes: ["./conf:/etc/ethidx:ro", "logs-bsc:/var/log/ethidx"]

  indexer-apt:
    <<: *ethidx
    command: [--config, /etc/ethidx/aptos.toml, --log-file, /var/log/ethidx/error.log]
    volumes: ["./conf:/etc/ethidx:ro", "logs-apt:/var/log/ethidx"]

  worker:
    <<: *ethidx
    command: [worker]

  dashboard:
    <<: *ethidx
    command: [serve, --listen, "0.0.0.0:8547"]
    environment:
      <<: *environment
      ETHIDX_API_TOKEN: ${ETHIDX_API_TOKEN:?set ETHIDX_API_TOKEN in .env}
    ports: ["127.0.0.1:8547:8547"]
    depends_on:
      postgres: { condition: service_healthy }

volumes:
  postgres:
  rabbitmq:
  logs-eth:
  logs-bsc:
  logs-apt:
