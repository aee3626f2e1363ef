"""Files, sources, the cache, batches, vocabularies and images, for every task."""
