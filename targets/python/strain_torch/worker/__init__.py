"""The process that answers the supervisor, and the forks in which its tests run."""
