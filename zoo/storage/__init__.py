"""The schemas of stored files, and their migrations."""
