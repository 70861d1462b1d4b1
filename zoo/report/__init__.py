"""HTML reports and terminal tables. A report is built from stored files only."""
