"""Sentences, tables, CSV and Markdown, made from what the engine found."""
