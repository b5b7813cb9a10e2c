"""The helpers of start.py. They run before anything is installed, on the standard library."""
