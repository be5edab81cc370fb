"""Scheduled jobs, the review queue, re-embedding, and export and import."""
