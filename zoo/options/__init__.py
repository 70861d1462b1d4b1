"""Options that several models share. Like `zoo.spec`, they import neither torch nor Darts."""
