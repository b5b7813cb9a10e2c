"""What the leaderboard, the run detail and the item inspector show, apart from their layout."""
