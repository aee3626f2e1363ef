"""The built-in tasks. Each is found through the registry, and none imports another."""
