# Stowplan on PostgreSQL and Redis. docs/operating.md has the steps. More workers: --scale worker=N
name: stowplan

x-stowplan: &stowplan
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: [/data, /tmp] # scratch space: everything that lasts is in PostgreSQL
  env_file:
    - { path: .env, required: false } # any other STOWPLAN_ setting
  environment:
    DATABASE_URL: postgresql://stowplan:${POSTGRES_PASSWORD:?set it in .env, in letters and digits}@postgres/stowplan
    REDIS_URL: redis://redis:6379/0
    STOWPLAN_SECRET_KEY: ${STOWPLAN_SECRET_KEY:?set it in .env, at least 50 random characters}
    STOWPLAN_URL: ${STOWPLAN_URL:-http://localhost:8000}

x-background: &background
  <<: *stowplan
  depends_on:
    web: { condition: service_healthy } # it migrates the database
  healthcheck:
    test: [CMD, stowplan, manage, ping]
    interval: 60s
    timeout: 20s

services:
  web:
    <<: *stowplan
    command: [serve, --only, web, --host, 0.0.0.0]
    ports: ["${STOWPLAN_LISTEN:-127.0.0.1:8000}:8000"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  worker:
    <<: *background
    command: [serve, --only, worker]

  beat:
    <<: *background
    command: [serve, --only, beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stowplan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, in letters and digits}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stowplan]
      interval: 5s
      retries: 12

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, ""] # nothing in it needs to last
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  postgres:
