"""Input and output: files and frames are read into a `Dataset`, and results are written to output directories.

`sources` is the reader's entry point. `loading` gives a `Table` of cells; `records` turns it into typed rows with
`parsing` and `inference`; `assembly` aggregates those on a `time_axis`, and runs the `checks`.
"""
