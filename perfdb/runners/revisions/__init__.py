"""Measuring other revisions than the checkout's, each in a temporary worktree."""
