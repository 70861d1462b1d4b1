"""What a fitted model pays attention to, under the names of the user's columns."""
