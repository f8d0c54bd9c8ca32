"""Makes fresh measurements. Each is a child process that writes a log, which is ingested like any other.

Each part uses only those before it: machine, models, launch, process, revisions, specs, session, cluster, commands,
bisect.
"""
