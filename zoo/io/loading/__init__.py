"""Load files into a `Table` of unparsed cells."""
