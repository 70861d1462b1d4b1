"""The speed table: each piece of work beside the fastest peer, and beside its arithmetic limit."""
