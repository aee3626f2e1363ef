"""TextVQA: questions about the text in a photograph."""
