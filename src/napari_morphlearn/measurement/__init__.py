"""Numbering and measuring objects, and scoring results. The learners may use it."""
