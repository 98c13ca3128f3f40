"""`rag_assets.yaml`: its shape (`settings`) and how it is found and read (`loading`)."""
