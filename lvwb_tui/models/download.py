"""Moved to `lvwb_tui.hub`."""

from lvwb_tui.hub import download as download
