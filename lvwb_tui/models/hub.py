"""Moved to `lvwb_tui.hub`."""

from lvwb_tui.hub import cached_dataset as cached_dataset
from lvwb_tui.hub import fetch_dataset as fetch_dataset
from lvwb_tui.hub import list_dataset as list_dataset
