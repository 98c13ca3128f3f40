tenants:
  acme:
    sources:
      - name: helpdesk
        kind: table
        url: "postgresql://${WAREHOUSE_USER}:${DBT_ENV_SECRET_WAREHOUSE_PASSWORD}@${WAREHOUSE_HOST}:${WAREHOUSE_PORT}/${WAREHOUSE_DATABASE}"
        query: SELECT id, subject, answer FROM analytics.solved_tickets
        deps: [solved_tickets]  # the dbt model's asset
        entity_type: ticket
        key: [id]
        embed: true
        transforms:
          - {function: "rag_assets.transforms:redact", options: {patterns: [email]}}

targets:
  - {name: vectors, kind: qdrant, path: ./qdrant, collection: tickets}
