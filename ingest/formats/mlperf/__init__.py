"""MLPerf: LoadGen's logs, accuracy files, training logs and results tables."""
