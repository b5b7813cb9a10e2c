"""`--data` to rows and items, for every suite."""
