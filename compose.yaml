# One service for each part that scales by itself. docs/scaling.md says how to start and size them.
name: memory-workers

x-app: &app
  build: .
  env_file:
    - path: .env
      required: false
  environment:
    MEMORY_WORKERS_DATABASE_URL: postgresql://memory:${POSTGRES_PASSWORD:?set it in .env}@postgres/memory
    MEMORY_WORKERS_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    MEMORY_WORKERS_CACHE_DIR: /var/cache/memory-workers
  volumes:
    - models:/var/cache/memory-workers
  tmpfs:
    - /tmp
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  postgres:
    image: pgvector/pgvector:pg18
    command: postgres -c max_connections=200
    environment:
      POSTGRES_USER: memory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256mb
    restart: unless-stopped
    stop_grace_period: 60s
    healthcheck:
      # Over TCP, because the image's set-up server listens on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memory]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
      - --appendonly yes
      - --appendfsync always
      - --maxmemory-policy noeviction
      - --auto-aof-rewrite-min-size 8mb
      - --hide-user-data-from-log yes
      - --slowlog-max-len 0
      - --save ""
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes:
      - redis:/data
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *app
    command: memory-workers migrate
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  http:
    <<: *app
    command: memory-workers serve --host 0.0.0.0 --port 8765
    ports:
      - 127.0.0.1:${HTTP_PORTS:-8765}:8765
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/livez'); exit(c.getresponse().status != 204)"]
      interval: 10s
      start_period: 30s

  intake:
    <<: *app
    command: memory-workers intake

  rules:
    <<: *app
    command: >-
      celery --app memory_workers --quiet worker --queues=rules,ticks --pool=solo
      --without-gossip --without-mingle --without-heartbeat

  embed:
    <<: *app
    command: >-
      celery --app memory_workers --quiet worker --queues=embed --pool=threads --concurrency=${EMBED_THREADS:-2}
      --without-gossip --without-mingle --without-heartbeat

  model:
    <<: *app
    command: >-
      celery --app memory_workers --quiet worker --queues=model,summary --pool=threads
      --concurrency=${MEMORY_WORKERS_LLM_THREADS:-256} --without-gossip --without-mingle --without-heartbeat
    stop_grace_period: 90s

  runs:
    <<: *app
    command: >-
      celery --app memory_workers --quiet worker --queues=runs --pool=prefork --concurrency=2
      --without-gossip --without-mingle --without-heartbeat
    stop_grace_period: 150s

  maintenance:
    <<: *app
    command: >-
      celery --app memory_workers --quiet worker --queues=maintenance --pool=solo
      --without-gossip --without-mingle --without-heartbeat

  beat:
    <<: *app
    # The schedule file starts empty each time: which jobs have run is in Postgres.
    command: celery --app memory_workers --quiet beat
    healthcheck:
      # This speaks for the whole pool: it fails when intake, the sweep or any stage has stopped moving.
      test: [CMD, memory-workers, status]
      interval: 30s
      timeout: 20s
      start_period: 60s

volumes:
  postgres:
  redis:
  models:
