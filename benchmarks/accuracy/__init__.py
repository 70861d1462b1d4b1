"""The accuracy tables of docs/performance.md."""
