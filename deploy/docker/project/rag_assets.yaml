database_url: ${DATABASE_URL}

tenants:
  default:
    sources:
      - {name: docs, kind: documents, path: docs}
