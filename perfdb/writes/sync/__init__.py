"""`sync`: joins the database with a copy that is kept in a git remote.

The copy is a list of parcels. Each is a small database with what one sync had that the remote lacked, and never
changes. Merging them in order gives the whole.
"""
