# Postgres, Dagster and `rag-assets serve`, on the configuration and the documents in ./project.
name: rag-assets

x-rag-assets: &rag-assets
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
  init: true
  restart: unless-stopped
  environment: &environment
    DATABASE_URL: postgresql://rag:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres:5432/rag
  volumes:
    - ./project:/project:ro
    - models:/home/rag/.cache
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    shm_size: 1gb  # A parallel index build needs more than Docker's 64 MB.
    environment:
      POSTGRES_USER: rag
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that the image runs during its set-up has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rag]
      interval: 2s
      retries: 30

  migrate:
    <<: *rag-assets
    restart: "no"
    # The second command creates Dagster's tables, so that its two processes do not race to.
    command: [sh, -ec, "rag-assets db migrate; rag-assets db url --dagster >/dev/null"]
    depends_on:
      postgres: {condition: service_healthy}

  dagster-daemon:
    <<: *rag-assets
    command: [sh, -ec, 'DAGSTER_PG_URL=$$(rag-assets db url --dagster) exec dagster-daemon run']

  dagster-webserver:
    <<: *rag-assets
    command: [sh, -ec, 'DAGSTER_PG_URL=$$(rag-assets db url --dagster) exec dagster-webserver --host 0.0.0.0 --port 3000']
    ports: ["127.0.0.1:3000:3000"]  # Dagster's UI has no login.

  serve:
    <<: *rag-assets
    command: [rag-assets, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      RAG_ASSETS_JWT_SECRET: ${RAG_ASSETS_JWT_SECRET:?make one with openssl rand -hex 32}
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

volumes:
  postgres:
  models:
