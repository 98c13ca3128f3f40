# Build it from the repository's top folder: docker build -f deploy/docker/Dockerfile .
FROM python:3.11-slim-bookworm

# For sources that are git repositories.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE dagster.yaml workspace.yaml ./
COPY rag_assets rag_assets
COPY sql sql
# Like "[s3,qdrant]".
ARG EXTRAS=""
RUN python -m pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

RUN useradd --create-home --uid 1000 rag && install -d -o rag /dagster /home/rag/.cache
COPY dagster.yaml workspace.yaml /dagster/
USER 1000
WORKDIR /dagster
ENV DAGSTER_HOME=/dagster RAG_ASSETS_CONFIG=/project/rag_assets.yaml
EXPOSE 8000
CMD ["rag-assets", "serve", "--host", "0.0.0.0", "--port", "8000"]
