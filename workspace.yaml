load_from:
  - python_module:
      module_name: rag_assets.definitions
      location_name: rag_assets
