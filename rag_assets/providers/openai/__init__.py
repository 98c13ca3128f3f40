"""OpenAI's embeddings API, or any service that is compatible with it."""

from rag_assets.providers.openai.embedder import OpenAIEmbedder

__all__ = ["OpenAIEmbedder"]
