"""What ingest made of each file and its fields, and the formats that it knows."""
