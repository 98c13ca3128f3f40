# Workers find Redis here, not in dagster.yaml.
execution:
  config:
    broker: {env: REDIS_URL}
    backend: {env: REDIS_URL}
