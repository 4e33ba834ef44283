# PostgreSQL, an MLflow server, a Ray head and any number of workers. See docs/cluster.md.
name: edalab

x-image: &image
  build: .
  init: true
  restart: unless-stopped

x-ray-node: &ray-node
  <<: *image
  # Ray keeps its objects in shared memory, of which Docker gives 64 MB.
  shm_size: 1gb
  healthcheck:
    test: [CMD, eda, cluster, status, "head:6379"]
    interval: 30s
    timeout: 20s
    start_period: 60s

x-ray-token: &ray-token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?put a random RAY_AUTH_TOKEN in .env}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets up the database listens on a socket file only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      start_period: 60s

  mlflow:
    <<: *image
    command:
      - python
      - -m
      - orchestration.tracking.server
      - --host=0.0.0.0
      - --port=5000
      - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
      - --backend-store-uri=postgresql+psycopg://mlflow@postgres/mlflow
      - --artifacts-destination=/srv/artifacts
    environment:
      PGPASSWORD: *password
    # MLflow has no login, so only this machine may reach it.
    ports:
      - 127.0.0.1:${MLFLOW_PORT:-5000}:5000
    volumes:
      - artifacts:/srv/artifacts
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:5000/health")
      interval: 10s
      start_period: 120s

  head:
    <<: *ray-node
    # It runs no trials: the containers of one machine would each count all of its CPUs.
    command: [eda, cluster, head, --address=head, --cpus=0]
    environment:
      <<: *ray-token
      RAY_ADDRESS: head:6379
      MLFLOW_TRACKING_URI: http://mlflow:5000
      EDA_MLFLOW_LINK: http://127.0.0.1:${MLFLOW_PORT:-5000}
    volumes:
      - runs:/srv/eda-runs
      - ${EDA_STUDIES:-.}:/srv/studies:ro
    depends_on:
      mlflow: {condition: service_healthy}

  worker:
    <<: *ray-node
    command: [eda, cluster, join, "head:6379", "--cpus=${WORKER_CPUS:-1}"]
    environment: *ray-token
    deploy:
      replicas: 2
    depends_on:
      head: {condition: service_healthy}

volumes:
  database:
  artifacts:
  runs:
