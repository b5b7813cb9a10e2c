"""The user's own questions: a file or a Hub dataset becomes items or cases."""
