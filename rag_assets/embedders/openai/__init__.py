"""OpenAI's embeddings API, or any service that is compatible with it."""

from rag_assets.embedders.openai.embedder import OpenAIEmbedder

__all__ = ["OpenAIEmbedder"]
