"""Measuring through a batch scheduler, whose nodes see the files but not the database."""
