"""What the engines that run a model in this process share: its jobs and their scheduler."""
