"""`python -m perfdb`."""

from perfdb.cli.main import main

main()
