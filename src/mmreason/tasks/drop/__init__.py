"""DROP: questions on a passage that need spans, counting or arithmetic."""
