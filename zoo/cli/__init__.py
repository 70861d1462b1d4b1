"""The command line: a thin layer over the `zoo.*` functions, which imports heavy libraries only on use."""
